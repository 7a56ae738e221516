"""Write a panel's cells, from the screen and, for other genes, from its source."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import PathLike, atomic, write_json
from ..screens.checksums import Expected, verify_existing
from ..screens.options import ReadOptions
from ..screens.screen import Screen
from ..shifts.linalg import Array
from ..text import listing
from .cells import PanelInfo
from .panels import resolve_panel

log = logging.getLogger(__name__)

GROUP_VALUES = 1 << 26


@dataclass(frozen=True)
class SourceFile:
    """The file behind a screen. `sha256` is given if it has to be checked again before use."""

    path: Path
    options: ReadOptions
    sha256: str | None = None


def gather_panel(
    name: str,
    definition: Mapping[str, Any],
    screen_path: Path,
    source: SourceFile,
    outputs: Mapping[str, PathLike],
    screen_sha256: str = "",
) -> None:
    """The source is opened only if the panel has a gene that the screen does not hold."""
    screen = Screen.read(screen_path)
    panel = resolve_panel(name, definition, screen)
    for note in panel.notes:
        log.warning("Panel %s: %s", name, note)
    stored = [gene for gene in panel.symbols if gene in screen.stored]
    others = [gene for gene in panel.symbols if gene not in screen.stored]
    if others:
        _check_source(source, [panel.symbols[gene] for gene in others])

    def groups() -> Iterator[Array]:
        step = max(GROUP_VALUES // len(screen.codes), 1)
        for i in range(0, len(stored), step):
            yield screen.stored_values(stored[i : i + step])
        for i in range(0, len(others), step):
            yield screen.fetched_values(others[i : i + step], source.path, source.options)

    order = np.argsort(screen.codes, kind="stable")
    shape = (len(panel.symbols), len(order))
    with atomic(outputs["cells"]) as scratch, scratch.open("wb") as file:
        header = {"descr": np.dtype(screen.dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for values in groups():
            for gene in values.T:
                gene[order].tofile(file)
    info = PanelInfo(
        symbols={gene: panel.symbols[gene] for gene in stored + others},
        targets=panel.targets,
        candidates=panel.candidates,
        labels=list(screen.labels),
        sizes=np.bincount(screen.codes, minlength=len(screen.labels)).tolist(),
        aims=[list(genes) for genes in screen.aims],
        perturbed_genes=int(screen.measured["perturbed"].sum()),
        simulated=screen.simulated,
        notes=[*screen.notes, *panel.notes],
        screen_sha256=screen_sha256,
    )
    write_json(outputs["panel"], asdict(info))


def _check_source(source: SourceFile, needed: list[str]) -> None:
    if not source.path.exists():
        raise InputError(
            f"The panel needs {listing(needed)} from {source.path}, which is gone. Put it back, "
            "or run `snakemake --cores 1 download` with the same config."
        )
    if source.sha256:
        verify_existing(source.path, Expected(sha256=source.sha256))

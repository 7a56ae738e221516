"""Find out which perturbation each cell had, and which measured genes it aims at."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import h5py
import numpy as np

from ..errors import InputError
from ..settings.dataset import ReadOptions
from ..text import listing
from .genes import Genes, is_ensembl, mostly_ensembl
from .matrix import Array
from .obs import column_names, is_text, read_labels

CONTROL = "control"
CONTROL_WORDS = re.compile(
    r"controls?|ctrl|non[-_ ]?target(ing)?([-_ ]control)?|ntc?|neg(ative)?[-_ ]?(control|ctrl)"
    r"|scrambled?|unperturbed|observational",
    re.IGNORECASE,
)
UNLABELLED = {"", "nan", "none", "na", "n/a", "excluded", "unassigned"}
USUAL_COLUMNS = ("perturbation", "gene", "target_gene", "condition", "interventions")
ID_COLUMNS = ("gene_id", "target_gene_id", "ensembl_id")


@dataclass(frozen=True)
class Labels:
    """`codes` points each cell into `names`, which starts with the control; −1 is no label.

    `targets` holds for each name the column of each gene that it aims at, −1 if unmeasured.
    """

    column: str
    controls: tuple[str, ...]
    codes: Array
    names: tuple[str, ...]
    targets: tuple[tuple[int, ...], ...]

    def counts(self, keep: Array | None = None) -> Array:
        """The number of cells, or of kept cells, for each name."""
        return _tally(self.codes if keep is None else self.codes[keep], len(self.names))


def find_labels(obs: h5py.Group, genes: Genes, options: ReadOptions) -> Labels:
    if options.label is not None and options.label not in column_names(obs):
        raise InputError(
            f"There is no column {options.label!r} to take labels from. "
            f"Set the dataset's `label` to one of: {listing(column_names(obs), 20)}."
        )
    column = options.label or _detect_column(obs, genes, options)
    codes, texts = _used_labels(obs, column)
    controls = _controls(texts, options)
    if not controls:
        raise _no_controls(column, codes, texts, options)
    if len(controls) > 1 and options.control is None:
        raise InputError(
            f"Several labels in {column!r} look like controls: {listing(map(repr, controls))}. "
            "Set the dataset's `control` to the right one, or to a list of them."
        )
    parts = [_parts(text, controls) for text in texts]
    renamed = [_name(text, part) for text, part in zip(texts, parts, strict=True)]
    names = (CONTROL, *sorted(set(renamed) - {CONTROL, ""}))
    position = {name: i for i, name in enumerate(names)}
    codes = np.array([*(position.get(name, -1) for name in renamed), -1], dtype=np.int32)[codes]
    aims = dict(zip(renamed, parts, strict=True)) | _target_ids(obs, codes, names, genes)
    targets = tuple(tuple(genes.first(gene) for gene in aims[name]) for name in names)
    return Labels(column, tuple(controls), codes, names, targets)


def _tally(codes: Array, size: int) -> Array:
    """How often each code but −1 occurs. Unlike bincount, this makes no 64-bit copy of them."""
    counts = np.zeros(size + 1, dtype=np.int64)
    np.add.at(counts, codes, 1)
    return counts[:-1]


def _used_labels(obs: h5py.Group, column: str) -> tuple[Array, list[str]]:
    """The labels, with those that no cell has blanked."""
    codes, texts = read_labels(obs, column)
    used = _tally(codes, len(texts)) > 0
    return codes, [text if there else "" for text, there in zip(texts, used, strict=True)]


def _controls(texts: list[str], options: ReadOptions) -> list[str]:
    if options.control is None:
        return sorted({text for text in texts if CONTROL_WORDS.fullmatch(text)})
    return list(options.control) if set(options.control) <= set(texts) else []


def _parts(text: str, controls: Collection[str]) -> list[str]:
    """The genes in a label such as `A`, `A+ctrl` or `A+B`."""
    parts = [part.strip() for part in text.split("+")]
    parts = parts if all(parts) and text not in controls else [text]
    return sorted({part for part in parts if part not in controls})


def _name(text: str, parts: list[str]) -> str:
    if not parts:
        return CONTROL
    if text.lower() in UNLABELLED:
        return ""
    return f"{CONTROL} (not the reference)" if parts == [CONTROL] else "+".join(parts)


def _detect_column(obs: h5py.Group, genes: Genes, options: ReadOptions) -> str:
    """The column that has a control label and names measured genes."""
    columns = [name for name in column_names(obs) if is_text(obs, name)]
    naming = {}
    for name in columns:
        codes, texts = _used_labels(obs, name)
        if any(genes.find(part) for text in texts for part in _parts(text, ())):
            naming[name] = codes, texts
    if not naming:
        raise InputError(
            "No column names the perturbed genes. Each cell needs a label that is a control label "
            f"or a gene, spelt as the measured genes are ({listing(genes.ids, 3)}). "
            f"The text columns are: {listing(columns, 20) or 'none'}. "
            "Add such a column, or name it as the dataset's `label`."
        )
    usual = sorted(naming, key=lambda name: (*USUAL_COLUMNS, name).index(name))
    found = [name for name in usual if _controls(naming[name][1], options)]
    if not found:
        raise _no_controls(usual[0], *naming[usual[0]], options)
    # Symbols before ids: where ids are missing, one id stands for several perturbations.
    found.sort(key=lambda name: mostly_ensembl(naming[name][1]))
    best = found[0]
    for other in found[1:]:
        coarser = _determines(naming[best][0], naming[other][0])
        finer = _determines(naming[other][0], naming[best][0])
        if not (coarser and (finer or mostly_ensembl(naming[other][1]))):
            raise InputError(
                f"Several columns could hold the perturbation labels, and they disagree: "
                f"{listing(map(repr, found))}. Set the dataset's `label` to one of them."
            )
    return best


def _determines(first: Array, second: Array) -> bool:
    follows = np.zeros(int(first.max()) + 2, dtype=second.dtype)
    follows[first] = second
    return bool((follows[first] == second).all())


def _no_controls(column: str, codes: Array, texts: list[str], options: ReadOptions) -> InputError:
    common = np.argsort(-_tally(codes, len(texts)), kind="stable")
    sought = (
        f"labelled {listing(map(repr, options.control))}"
        if options.control
        else "such as 'non-targeting'"
    )
    return InputError(
        f"The column {column!r} has no control cells ({sought}). Its most frequent labels are "
        f"{listing(repr(texts[i]) for i in common[:6] if texts[i])}. "
        "Set the dataset's `control` to the label of the unperturbed cells."
    )


def _target_ids(
    obs: h5py.Group, codes: Array, names: tuple[str, ...], genes: Genes
) -> dict[str, list[str]]:
    """The Ensembl id that the file gives for each single-gene label. It beats the symbol."""
    column = next((name for name in ID_COLUMNS if name in column_names(obs)), None)
    if column is None or not mostly_ensembl(genes.ids):
        return {}
    id_codes, ids = read_labels(obs, column)
    example = np.full(len(names) + 1, -1)
    example[codes] = id_codes
    return {
        name: [ids[code]]
        for name, code in zip(names[1:], example[1:], strict=False)
        if code >= 0 and is_ensembl(ids[code]) and "+" not in name
    }

"""robid deletes or overwrites only what it wrote, and never an input.

Before it writes into a folder, a writer lists its files in `.robid/<writer>` there. A writer is a
job of the workflow, or `Results.write`. Earlier releases kept no lists, so a folder that one of
them wrote counts as robid's as a whole.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from .writing import write_text

CLAIMS = ".robid"
EARLIER_RELEASE = "earlier_release"  # an empty file among the claims
# What an earlier release left in each kind of folder. All patterns of one line must match.
SIGNS = (
    ("screen.h5ad", "inputs.tsv"),
    ("rankings.tsv", "claims_by_selection.tsv", "tasks.tsv"),
    ("rankings.tsv", "rankings.png"),
    ("abstention.tsv", "sample_size.tsv"),
    ("made_from/*.json",),
)


def require_ours(folder: Path, files: Collection[Path], inputs: Collection[Path]) -> None:
    """Refuse to write `files` into the folder if one of them is an input, or somebody else's."""
    for file in files:
        if _is_input(file, inputs):
            raise InputError(
                f"{file} is an input, and also where robid would write a result. It was left as "
                "it is. Move the input out of that folder, or have the results go elsewhere."
            )
    if not_ours := foreign(folder, files):
        raise InputError(
            f"{not_ours[0]} was not written by robid, which would write a result there. "
            "It was left as it is. Move it away, or have the results go elsewhere."
        )


def foreign(folder: Path, files: Iterable[Path]) -> list[Path]:
    """Those that exist, and that robid did not write."""
    existing = [file for file in files if os.path.lexists(file)]
    if not existing or is_from_earlier_release(folder):
        return []
    ours = _claimed(folder)
    return [file for file in existing if file not in ours]


def claim(folder: Path, writer: str, files: Collection[Path], inputs: Collection[Path]) -> None:
    """Note that `writer` is about to write these files, and delete the others that it once did."""
    if is_from_earlier_release(folder) and not (folder / CLAIMS).is_dir():
        (folder / CLAIMS).mkdir(exist_ok=True)
        (folder / CLAIMS / EARLIER_RELEASE).touch()
    claims = _claims(folder)
    dropped = claims.pop(writer, set()).difference(files, *claims.values())
    remove(folder, dropped, inputs)
    if files:
        names = (f"{os.path.relpath(file, folder)}\n" for file in files)
        write_text(folder / CLAIMS / writer, "".join(names))
    else:
        (folder / CLAIMS / writer).unlink(missing_ok=True)


def remove(folder: Path, files: Collection[Path], inputs: Collection[Path]) -> None:
    """Delete those of the files that robid wrote and that are no inputs."""
    for file in set(files).difference(foreign(folder, files)):
        if not _is_input(file, inputs):
            file.unlink(missing_ok=True)


def take_over(folder: Path, files: Iterable[Path], inputs: Collection[Path]) -> None:
    """Delete these files of an earlier release. From then on the folder's lists alone count."""
    remove(folder, set(files) - _claimed(folder), inputs)
    (folder / CLAIMS / EARLIER_RELEASE).unlink(missing_ok=True)


def has_results(folder: Path) -> bool:
    """Whether robid has written into the folder."""
    return (folder / CLAIMS).is_dir() or is_from_earlier_release(folder)


def is_from_earlier_release(folder: Path) -> bool:
    """Whether a release that kept no lists wrote the folder."""
    if (folder / CLAIMS).is_dir():
        return (folder / CLAIMS / EARLIER_RELEASE).exists()
    return any(all(any(folder.glob(pattern)) for pattern in sign) for sign in SIGNS)


def _claimed(folder: Path) -> set[Path]:
    return set().union(*_claims(folder).values())


def _claims(folder: Path) -> dict[str, set[Path]]:
    claims = {}
    for file in (folder / CLAIMS).glob("[!.]*"):
        with suppress(FileNotFoundError):  # another job may have withdrawn it just now
            names = file.read_text(encoding="utf-8", errors="replace").splitlines()
            claims[file.name] = {Path(os.path.normpath(folder / name)) for name in names}
    return claims


def _is_input(file: Path, inputs: Collection[Path]) -> bool:
    """An input may be a folder, or be reached through a link."""
    return any(file.resolve().is_relative_to(path.resolve()) for path in inputs)

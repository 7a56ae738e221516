"""robid deletes or overwrites only what it wrote, and never an input.

Before it writes into a folder, a writer lists its files in `.robid/<writer>` there, and nothing
else shows who wrote a file. The workflow is one writer with a list for each job.
`inputs` are the resolved paths of all that the writer reads.
"""

import os
from collections.abc import Collection, Container, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import InputError
from .writing import atomic, file_digest, write_bytes, write_text

LISTS = ".robid"
# The writers outside the workflow: `Results.write`, `Comparison.write` and the shell's commands.
RESULTS = "write"
COMPARISON = "compare"
COMMAND = "predict"
KEYSTONE = "rankings.tsv"  # without which no folder of results opens


def listed(folder: Path, writer: str) -> set[Path]:
    """The files on the writer's list."""
    with suppress(FileNotFoundError, NotADirectoryError):
        names = (folder / LISTS / writer).read_text("utf-8", "replace").splitlines()
        return {Path(os.path.normpath(folder / name)) for name in names}
    return set()


def listed_by_jobs(folder: Path, but: str = "") -> set[Path]:
    """The workflow's files in the folder, without the list of the job `but`."""
    writers = (file.name for file in (folder / LISTS).glob("[!.]*") if file.name != but)
    jobs = (name for name in writers if name.split(".")[0] not in (RESULTS, COMPARISON, COMMAND))
    return {file for job in jobs for file in listed(folder, job)}


def require_ours(
    files: Collection[Path], ours: Collection[Path], inputs: Container[Path], whose: str
) -> None:
    """Refuse to write `files` if one is an input, or exists and is not among `ours`.

    `whose` ends the sentence that the file "was not written by robid".
    """
    if needed := [file for file in files if _is_input(file, inputs)]:
        raise InputError(
            f"{needed[0]} is an input, and also where robid would write a result. It was left as "
            "it is. Move the input out of that folder, or have the results go elsewhere."
        )
    for file in files:
        if file not in ours and os.path.lexists(file):
            raise InputError(
                f"{file} was not written by robid{whose}. It was left as it is. Move it away, or "
                "have the results go elsewhere."
            )


def claim(folder: Path, writer: str, files: Collection[Path], inputs: Container[Path]) -> None:
    """Note that `writer` is about to write these files, and delete the others that it once did."""
    if dropped := listed(folder, writer).difference(files):
        for file in dropped - listed_by_jobs(folder, but=writer):
            if not _is_input(file, inputs):
                file.unlink(missing_ok=True)
    if files:
        names = (f"{os.path.relpath(file, folder)}\n" for file in files)
        write_text(folder / LISTS / writer, "".join(names))
    else:
        (folder / LISTS / writer).unlink(missing_ok=True)


def write_folder(
    folder: Path, writer: str, contents: Mapping[str, bytes], inputs: Container[Path]
) -> None:
    """Replace the writer's files in the folder. Old and new ones can never be read together."""
    files = {folder / name: contents[name] for name in (KEYSTONE, *contents)}
    require_ours(files, listed(folder, writer), inputs, " in an earlier call of this `write`")
    with ExitStack() as renames:  # they happen once all is written, and in reverse order
        for file, content in files.items():
            renames.enter_context(atomic(file)).write_bytes(content)
        claim(folder, writer, {*files, *listed(folder, writer)}, inputs)
        (folder / KEYSTONE).unlink(missing_ok=True)
        claim(folder, writer, files, inputs)


def require_own_output(file: Path, inputs: Container[Path]) -> None:
    """Refuse a command's output file, unless it is new or still as `write_output` left it."""
    note = _note_of(file)
    is_ours = note.is_file() and file.is_file() and note.read_text() == file_digest(file)
    require_ours(
        [file], [file] if is_ours else [], inputs, " as a command's output, or has changed"
    )


def write_output(file: Path, content: bytes) -> None:
    """Write a command's output, and note its hash for `require_own_output`."""
    write_bytes(file, content)
    write_text(_note_of(file), file_digest(file))


def _note_of(file: Path) -> Path:
    return file.parent / LISTS / f"{COMMAND}.{file.name}"


def _is_input(file: Path, inputs: Container[Path]) -> bool:
    """An input may be a folder, or be reached through a link."""
    place = file.resolve()
    return any(path in inputs for path in (place, *place.parents))

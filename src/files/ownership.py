"""robid deletes or overwrites only what it wrote, and never an input.

Each writer keeps a list of its files, with their hashes, in `.robid/<writer>` of their folder.
That list alone decides:

- A file that is not on it is somebody else's, and the writer refuses to replace it.
- A file that is on it, but has another hash by now, was edited. It is moved to `NAME.edited`
  before the writer replaces or deletes it.

The workflow is one writer with a list for each job. A file is hashed only when it has just been
written or is about to go. `inputs` are the resolved paths of all that the writer reads.
"""

import itertools
import json
import os
import re
import warnings
from collections.abc import Collection, Container, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import InputError
from .writing import atomic, hash_file, read_json, write_text

LISTS = ".robid"
# The writers outside the workflow: `Results.write`, `Comparison.write`, and that of a single file,
# such as a model or a command's table. Each single file has its own list, `predict.NAME`.
RESULTS = "write"
COMPARISON = "compare"
SINGLE_FILE = "predict"
KEYSTONE = "rankings.tsv"  # without which no folder of results opens

# What a list can hold in place of a hash.
ANY_CONTENT = "any"  # the file is being written, so whatever it holds is the writer's
NOT_RECORDED = "not recorded"  # the release that wrote the file kept no hash of it


def read_list(folder: Path, writer: str) -> dict[Path, str]:
    """Return the hash of each file on the writer's list, whichever release wrote that list.

    In place of a hash, a file may have `ANY_CONTENT` or `NOT_RECORDED`.
    """
    try:
        text = (folder / LISTS / writer).read_text("utf-8", "replace")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    if re.fullmatch("[0-9a-f]{64}", text):  # release 0.4 kept only the hash of a single file
        return {folder / writer.partition(".")[2]: text}
    try:
        hashes = dict(json.loads(text))
    except (ValueError, TypeError):  # releases 0.3 and 0.4 listed names alone
        hashes = dict.fromkeys(text.splitlines(), NOT_RECORDED)
        record = f"made_from/{writer}.json"  # but a job's record has the hashes of its outputs
        if record in hashes:
            hashes[record] = ANY_CONTENT
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            outputs = read_json(folder / record)["outputs"]
            hashes |= {name: entry["sha256"] for name, entry in outputs.items()}
    return {Path(os.path.normpath(folder / name)): sha256 for name, sha256 in hashes.items()}


def write_list(folder: Path, writer: str, hashes: Mapping[Path, str]) -> None:
    """Make these files, with their hashes, the writer's list. An empty list is removed."""
    if hashes:
        by_name = {os.path.relpath(file, folder): sha256 for file, sha256 in hashes.items()}
        write_text(folder / LISTS / writer, json.dumps(by_name, indent=1) + "\n")
    else:
        (folder / LISTS / writer).unlink(missing_ok=True)


def find_jobs(folder: Path) -> list[str]:
    """Return the names of the workflow's jobs that have a list in the folder."""
    writers = sorted(file.name for file in (folder / LISTS).glob("[!.]*"))
    others = (RESULTS, COMPARISON, SINGLE_FILE)
    return [writer for writer in writers if writer.split(".")[0] not in others]


def list_workflow_files(folder: Path, but: str = "") -> set[Path]:
    """Return the files on the lists of the workflow's jobs in the folder, except the job `but`."""
    return {file for job in find_jobs(folder) if job != but for file in read_list(folder, job)}


def require_ours(
    files: Collection[Path], ours: Container[Path], inputs: Container[Path], whose: str
) -> None:
    """Refuse to write `files` if one is an input, or exists and is not among `ours`.

    `whose` ends the sentence that the file "was not written by robid".
    """
    if needed := [file for file in files if _is_input(file, inputs)]:
        raise InputError(
            f"{needed[0]} is an input, and also where robid would write a result. It was left as "
            "it is. Move the input out of that folder and use its new path from then on, or have "
            "the results go elsewhere."
        )
    if foreign := [file for file in files if file not in ours and os.path.lexists(file)]:
        first, *others = foreign
        names = ", ".join(os.path.relpath(file, first.parent) for file in others)
        more = (
            f" The same goes for these files, as seen from its folder: {names}." if others else ""
        )
        raise InputError(
            f"{first} was not written by robid{whose}. It was left as it is. Move it away, or "
            f"have the results go elsewhere.{more}"
        )


def move_edited_aside(folder: Path, writers: Iterable[str], files: Iterable[Path]) -> list[str]:
    """Rename each of the `files` whose content is on none of these writers' lists.

    Returns a sentence for the user about each file that was moved.
    """
    if not (existing := [file for file in files if os.path.lexists(file)]):
        return []
    lists = [read_list(folder, writer) for writer in writers]
    sentences = []
    for file in existing:
        known = {hashes[file] for hashes in lists if file in hashes}
        with suppress(FileNotFoundError):  # two jobs may clear away the same outdated result
            if ANY_CONTENT in known or (file.is_file() and hash_file(file) in known):
                continue
            kept = file.rename(_find_free_name(file))
            if known == {NOT_RECORDED}:
                reason = "may have been edited, since the release that wrote it kept no hash"
            else:
                reason = "was edited since robid wrote it"
            sentences.append(f"{file} {reason}. It was moved to {kept}.")
    return sentences


def _find_free_name(file: Path) -> Path:
    """Return the first of `NAME.edited`, `NAME.edited.2` and so on that does not exist."""
    endings = itertools.chain([".edited"], (f".edited.{n}" for n in itertools.count(2)))
    names = (file.with_name(file.name + ending) for ending in endings)
    return next(name for name in names if not os.path.lexists(name))


def claim(folder: Path, writer: str, files: Collection[Path], inputs: Container[Path]) -> list[str]:
    """List `files` as being written by `writer`, and delete the other files on its list.

    A file that is an input, or is on another job's list too, stays. An edited one is moved aside,
    and a sentence about each of those is returned. Once the `files` are written, `write_list` must
    note their hashes.
    """
    dropped = [file for file in read_list(folder, writer) if file not in files]
    shared = list_workflow_files(folder, but=writer) if dropped else set()
    dropped = [file for file in dropped if file not in shared and not _is_input(file, inputs)]
    sentences = move_edited_aside(folder, [writer], dropped)
    for file in dropped:
        file.unlink(missing_ok=True)
    write_list(folder, writer, dict.fromkeys(files, ANY_CONTENT))
    return sentences


def write_folder(
    folder: Path, writer: str, contents: Mapping[str, bytes], inputs: Container[Path]
) -> None:
    """Replace the writer's files in the folder by `contents`, which has their bytes by name.

    It refuses to replace an input or a file of somebody else's. rankings.tsv is absent while the
    other files change, so old and new results can never be read together.
    """
    files = {folder / name: contents[name] for name in (KEYSTONE, *contents)}
    require_ours(files, read_list(folder, writer), inputs, " in an earlier call of this `write`")
    _replace_files(folder, writer, files, inputs)


def require_own_output(file: Path, inputs: Container[Path]) -> None:
    """Refuse a single output file that is an input, or exists without being on robid's list."""
    file = file.parent.resolve() / file.name
    ours = read_list(file.parent, f"{SINGLE_FILE}.{file.name}")
    require_ours(
        [file],
        ours,
        inputs,
        " under that name, according to the list in the folder .robid/ beside it",
    )


def write_output(file: Path, content: bytes) -> None:
    """Write a single file, such as a model or a command's table, and put it on robid's list.

    It refuses what `require_own_output` refuses, and moves an edited file aside with a warning.
    """
    require_own_output(file, ())
    file = file.parent.resolve() / file.name
    _replace_files(file.parent, f"{SINGLE_FILE}.{file.name}", {file: content}, ())


def _replace_files(
    folder: Path, writer: str, files: Mapping[Path, bytes], inputs: Container[Path]
) -> None:
    """Write `files` in place of the writer's earlier ones, and note them on its list.

    It warns of each edited file that it moves aside. Of several files, the first is absent while
    the others change.
    """
    with ExitStack() as renames:  # they happen once all is written, and in reverse order
        for file, content in files.items():
            renames.enter_context(atomic(file)).write_bytes(content)
        earlier = [file for file in read_list(folder, writer) if not _is_input(file, inputs)]
        changing = [file for file in earlier if not _has_content(file, files.get(file))]
        for sentence in move_edited_aside(folder, [writer], changing):
            warnings.warn(sentence, stacklevel=4)
        claim(folder, writer, [*files, *earlier], inputs)
        if len(files) > 1:
            next(iter(files)).unlink(missing_ok=True)
        claim(folder, writer, files, inputs)
    write_list(folder, writer, {file: hash_file(file) for file in files})


def _has_content(file: Path, content: bytes | None) -> bool:
    """Return whether the file holds just this, so that writing it again loses nothing."""
    if content is None or not file.is_file():
        return False
    return file.stat().st_size == len(content) and file.read_bytes() == content


def _is_input(file: Path, inputs: Container[Path]) -> bool:
    """Return whether the file is an input, lies in a folder that is one, or links to one.

    An input that has been moved away leaves its place free.
    """
    place = file.resolve()
    return any(path in inputs and path.exists() for path in (place, *place.parents))

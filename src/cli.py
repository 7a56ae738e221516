"""The `robid` command."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import InputError
from .files.paths import HOME, VERSION, builtin_panels
from .screens import ENDINGS


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        if arguments.command == "run":
            _run(rest)
        elif arguments.command == "init":
            _init(arguments.folder)
        else:
            _inspect(arguments)
    except (InputError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="robid", description="Rank regression methods under shifts that training never showed."
    )
    parser.add_argument("--version", action="version", version=f"robid {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "run",
        allow_abbrev=False,
        help="run the workflow in this folder",
        usage="robid run [Snakemake arguments]",
        description="Run the workflow. All arguments go to Snakemake; see `snakemake --help`.",
        epilog="Example: robid run --cores 8 --config dataset=demo",
    )
    init = commands.add_parser("init", help="write a config folder to edit")
    init.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")
    inspect = commands.add_parser("inspect", help="say what a screen file holds")
    inspect.add_argument(
        "file", type=Path, help=", ".join(endings[0] for endings in ENDINGS.values())
    )
    inspect.add_argument("--label", help="the column of perturbation labels")
    inspect.add_argument("--control", action="append", help="a label of the control cells")
    inspect.add_argument("--matrix", help="X, raw or layers/NAME")
    inspect.add_argument("--values", choices=["counts", "normalised"])
    inspect.add_argument("--symbols", help="the column of var that holds the gene symbols")
    inspect.add_argument("--guide", help="the column of guides")
    inspect.add_argument("--guide-matrix", help="a matrix of guide calls, such as obsm/NAME")
    inspect.add_argument("--batch", help="the column of batches")
    inspect.add_argument("--rename", help="a table of labels and their genes")
    inspect.add_argument("--subset", action="append", default=[], metavar="COLUMN=VALUE")
    return parser


def _run(arguments: list[str]) -> None:
    """Become Snakemake, so that signals and the exit code are its own."""
    snakefile = str(HOME / "workflow" / "Snakefile")
    os.execv(
        sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", snakefile, *arguments]
    )


def _init(folder: Path) -> None:
    """Copy the config, its manual, examples and profiles. An existing file is never replaced."""
    for source in sorted((HOME / "config").rglob("*.*")):
        target = folder / source.relative_to(HOME)
        if source.name == "catalogue.yaml" or "__pycache__" in source.parts:
            continue
        if target.exists():
            print(f"Kept {target}")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            print(f"Wrote {target}")
    print(f"Edit config/config.yaml, then type `robid run --cores 8` in {folder.resolve()}")


def _inspect(arguments: argparse.Namespace) -> None:
    # These load pydantic and anndata, which `robid run` and `robid init` need not wait for.
    from .files.text import read_rows
    from .screens.inspection import describe
    from .screens.renames import with_renames
    from .settings.dataset import ReadOptions

    settings = {
        key: value for key, value in vars(arguments).items() if key in ReadOptions.model_fields
    }
    settings["subset"] = {}
    for column, _, value in (pair.partition("=") for pair in arguments.subset):
        settings["subset"].setdefault(column, []).append(value)
    options = with_renames(ReadOptions.checked(settings), Path())
    panels = {name: read_rows(path)[1:] for name, path in builtin_panels().items()}
    text = describe(arguments.file, options, panels)
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))

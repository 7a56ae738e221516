"""The `robid` command: its flags, and a function for each subcommand."""

import argparse
import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from .errors import IN_SHELL, INTERRUPTED, InputError, argument, explain_without_traceback
from .files.ownership import require_own_output, write_output
from .files.paths import HOME, VERSION, ensure_a_cache, find_builtin_panels, try_writing
from .files.writing import write_bytes
from .screens import ENDINGS

TABLE_ENDINGS = (".tsv", ".tab", ".txt", "")  # those that do not promise another format than tabs
# For each subcommand that has such a flag, how it takes several values at once.
SEVERAL_VALUES = {"fit": "`--target A,B` for a signature", "run": "`--config seed=1 repeats=5`"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    argv = sys.argv[1:] if argv is None else argv
    parser, subcommands = _make_parsers()
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command != "run":
        subcommands[arguments.command].error(
            f"unrecognized arguments: {' '.join(rest)}. Correct or remove them."
        )
    outside = IN_SHELL.set(True)
    try:
        if arguments.command == "run":
            _exec_snakemake(rest)
        _refuse_repeated_flags(arguments.command, subcommands[arguments.command], argv[1:])
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_: print(f"Warning: {text}", file=sys.stderr)
            arguments.handler(arguments)
    except KeyboardInterrupt:
        print(f"\nError: {INTERRUPTED}", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        if not (explain_without_traceback(error) or isinstance(error, OSError)):
            raise
        print(f"Error: {explain_without_traceback(error) or error}", file=sys.stderr)
        return 1
    finally:
        IN_SHELL.reset(outside)
    return 0


def _refuse_repeated_flags(
    command: str, parser: argparse.ArgumentParser, argv: Sequence[str]
) -> None:
    """Raise if a flag is given again and its new value would replace the earlier one.

    argparse keeps only the last value, without a word. Watching what the parser stores catches
    every spelling of a flag, and lets those pass that collect their values in a list.
    """
    stored: dict[str, list[Any]] = defaultdict(list)

    class Recorder(argparse.Namespace):
        def __setattr__(self, name: str, value: Any) -> None:
            stored[name].append(value)
            super().__setattr__(name, value)

    parser.parse_known_args(argv, Recorder())
    for name, (_default, *given) in stored.items():
        for earlier, later in pairwise(given):
            are_lists = isinstance(earlier, list) and isinstance(later, list)
            if earlier != (later[: len(earlier)] if are_lists else later):
                remedy = "Give it once."
                if example := SEVERAL_VALUES.get(command):
                    remedy += f" If it takes several values, list them all there, as in {example}."
                raise InputError(
                    f"{argument(name)} is given more than once, and only its last value would "
                    f"count. {remedy}"
                )


def _make_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the parser of the whole command line, and that of each subcommand by its name."""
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
    init.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="where to write it (default: here)"
    )
    init.set_defaults(handler=_copy_config)
    inspect = commands.add_parser("inspect", help="say what a screen file holds")
    inspect.set_defaults(handler=_inspect_screen)
    _add_screen_arguments(inspect)

    fit = commands.add_parser(
        "fit",
        help="fit, test and save a model of one gene or score",
        description="Fit a model that predicts a gene or a score from other genes, which must be "
        "measured in the same cell. Print its errors under perturbations left out of training.",
    )
    fit.set_defaults(handler=_fit_and_save)
    fit.add_argument(
        "--target",
        required=True,
        help="what to predict: a gene, the mean of the genes A,B,C, or a numeric column of obs",
    )
    fit.add_argument(
        "--predictors",
        default="10",
        help="the genes to predict from, as A,B,C, or how many to choose (default: 10)",
    )
    _add_list_flag(
        fit,
        "--exclude",
        "genes to keep out of the predictors and of the total count that scales them; for a column "
        "of obs, name the genes that it was computed from, or give '' if there are none",
    )
    fit.add_argument(
        "--output", required=True, type=Path, help="the .json file to write the model to"
    )
    fit.add_argument(
        "--seed", type=int, default=0, help="the random seed for the effects' intervals"
    )
    fit.add_argument("--min-cells", type=int, help="accepted as for a study, but has no effect")
    _add_screen_arguments(fit)

    predict = commands.add_parser("predict", help="apply a saved model to a file of cells")
    _add_model_arguments(predict, "the .tsv file to write, with a row for each cell")
    predict.add_argument(
        "--no-check-scale",
        action="store_true",
        help="predict even if the values seem to be normalised unlike the training data",
    )
    evaluate = commands.add_parser("evaluate", help="measure a saved model's errors on a screen")
    _add_model_arguments(evaluate, "the .tsv file to write, with a row for each perturbation")
    evaluate.add_argument(
        "--centre",
        action="store_true",
        help="for another batch: subtract the gap between its controls and the training controls",
    )
    return parser, commands.choices


def _add_model_arguments(command: argparse.ArgumentParser, output: str) -> None:
    """Add the arguments that `predict` and `evaluate` share. `output` is the help of `--output`."""
    command.set_defaults(handler=_apply_model)
    command.add_argument("model", type=Path, help="the file that `robid fit` wrote")
    command.add_argument("--output", required=True, type=Path, help=output)
    command.add_argument(
        "--no-rescale",
        action="store_true",
        help="use this if the values are already normalised as the training data were",
    )
    _add_screen_arguments(command)


def _add_list_flag(command: argparse.ArgumentParser, flag: str, text: str) -> None:
    """Add a flag that takes names as A,B,C and may be repeated. `text` is its help."""
    command.add_argument(flag, action="extend", type=_split_names, metavar="A,B,C", help=text)


def _split_names(text: str) -> list[str]:
    """Return the names in a comma-separated text, without spaces around them or empty ones."""
    return [name.strip() for name in text.split(",") if name.strip()]


def _add_screen_arguments(command: argparse.ArgumentParser) -> None:
    """Add the argument for the file of cells, and the flags that say how to read it."""
    endings = ", ".join(endings[0] for endings in ENDINGS.values())
    command.add_argument("file", type=Path, help=f"the file of cells: {endings}")
    command.add_argument("--label", help="the column of perturbation labels")
    command.add_argument("--control", action="append", help="a label of the control cells")
    command.add_argument("--matrix", help="the matrix to read: X, raw or layers/NAME")
    command.add_argument("--values", choices=["counts", "normalised"], help="what the matrix holds")
    command.add_argument("--symbols", help="the column of var that holds the gene symbols")
    command.add_argument("--guide", help="the column of guides")
    command.add_argument("--guide-matrix", help="a matrix of guide calls, such as obsm/NAME")
    command.add_argument("--batch", help="the column of batches")
    command.add_argument("--rename", help="a table that gives the perturbed gene of each label")
    command.add_argument(
        "--subset",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="use only the cells with this value in obs",
    )
    command.add_argument(
        "--split-by",
        action="append",
        help="split each perturbation's cells by a column of obs, by guide or by label",
    )
    _add_list_flag(command, "--gene-columns", "columns or features to treat as genes")
    _add_list_flag(command, "--metadata-columns", "columns or features not to treat as genes")


def _exec_snakemake(arguments: list[str]) -> NoReturn:
    """Replace this process by Snakemake on robid's workflow, with the user's `arguments`.

    Signals and the exit code are then Snakemake's own.
    """
    # Snakemake makes its cache and its folder before it reads the Snakefile.
    ensure_a_cache()
    from snakemake.cli import get_argument_parser

    _refuse_repeated_flags("run", get_argument_parser(), arguments)
    parser = argparse.ArgumentParser(prog="robid run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path)
    if folder := parser.parse_known_args(arguments)[0].directory:
        try_writing(folder)
    snakefile = str(HOME / "workflow" / "Snakefile")
    os.execv(
        sys.executable, [sys.executable, "-m", "snakemake", "--snakefile", snakefile, *arguments]
    )


def _copy_config(arguments: argparse.Namespace) -> None:
    """Run `robid init`: copy the config, its manual, examples and profiles, but replace no file."""
    for source in sorted((HOME / "config").rglob("[!.]*.*")):
        target = arguments.folder / source.relative_to(HOME)
        if source.name == "catalogue.yaml" or "__pycache__" in source.parts:
            continue
        if target.exists():
            print(f"Kept {target}")
        else:
            write_bytes(target, source.read_bytes())
            print(f"Wrote {target}")
    print(
        f"Edit config/config.yaml, then type `robid run --cores 8` in {arguments.folder.resolve()}"
    )


# The commands below load pydantic and anndata, which `run` and `init` need not wait for.
def _collect_dataset_keys(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the flags that are keys of a dataset, in the form that the config gives them."""
    from .settings.dataset import Preprocessing

    given = {key: value for key, value in vars(arguments).items() if value is not None}
    settings = {key: value for key, value in given.items() if key in Preprocessing.model_fields}
    settings["subset"] = {}
    for column, _, value in (pair.partition("=") for pair in arguments.subset):
        settings["subset"].setdefault(column, []).append(value)
    return settings


def _inspect_screen(arguments: argparse.Namespace) -> None:
    """Run `robid inspect`: print what the screen file holds."""
    from .files.text import read_rows
    from .screens.inspection import describe
    from .screens.renames import with_renames
    from .settings.dataset import ReadOptions

    options = with_renames(ReadOptions.checked(_collect_dataset_keys(arguments)), Path())
    panels = {name: read_rows(path)[1:] for name, path in find_builtin_panels().items()}
    print(describe(arguments.file, options, panels))


def _fit_and_save(arguments: argparse.Namespace) -> None:
    """Run `robid fit`: fit a model, save it as JSON, and print it."""
    from .model.fit import fit_model
    from .model.storage import require_model_ending

    require_model_ending(arguments.output)
    _check_output(arguments.output, arguments.file, arguments.rename)
    given = arguments.predictors
    predictors = int(given) if given.isdecimal() else given.replace(",", " ").split()
    model = fit_model(
        _get_data_source(arguments),
        _split_names(arguments.target),
        predictors,
        exclude=arguments.exclude,
        seed=arguments.seed,
        **_collect_dataset_keys(arguments),
    )
    model.save(arguments.output)
    print(f"{model}\nWrote {arguments.output}")


def _apply_model(arguments: argparse.Namespace) -> None:
    """Run `robid predict` or `robid evaluate`: apply a saved model, and write the table."""
    from .model.model import Model
    from .tables import encode_table

    if arguments.output.suffix.lower() not in TABLE_ENDINGS:
        raise InputError(
            f"The table is written as tab-separated text, but the ending of {arguments.output} "
            "suggests another format. Give `--output` a name that ends in .tsv."
        )
    output = _check_output(arguments.output, arguments.model, arguments.file, arguments.rename)
    model = Model.load(arguments.model)
    data = _get_data_source(arguments)
    settings = _collect_dataset_keys(arguments) | {"rescale": not arguments.no_rescale}
    if arguments.command == "predict":
        predictions = model.predict(data, check_scale=not arguments.no_check_scale, **settings)
        table = predictions.rename("prediction").rename_axis("cell").reset_index()
        report = f"Predicted {model.target} in {len(predictions):,} cells. Wrote {arguments.output}"
    else:
        table = model.evaluate(data, centre=arguments.centre, **settings)
        report = f"{table}\nWrote {arguments.output}"
    write_output(output, encode_table(".tsv", table))
    print(report)


def _get_data_source(arguments: argparse.Namespace) -> Path | str:
    """Return the path of the file of cells, or the text "demo" for the simulated screen."""
    return "demo" if arguments.file == Path("demo") else Path(arguments.file)


def _check_output(output: Path, *inputs: Path | str | None) -> Path:
    """Return the output's path, or raise if it is an input or a file that robid did not write."""
    output = output.expanduser()
    require_own_output(output, [Path(path).expanduser().resolve() for path in inputs if path])
    return output

"""Open a user's screen, and find its expression values, genes, labels and batch."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..errors import IN_SHELL, InputError, dataset_key, listing, setting
from ..settings.dataset import ReadOptions
from . import Check, SettingError
from .labels import Labels
from .labels.environments import Environments, find_environments
from .labels.guide_matrices import label_cells
from .labels.subsets import refuse_lopsided_subset
from .normalise import get_recorded_total
from .read.cell_table import NO_EXPECTATIONS, ExpectedColumns
from .read.covariates import find_batch, mask_subset
from .read.expression import find_expression
from .read.formats import Data, read_data
from .read.genes import Genes
from .read.matrix import Array, Matrix
from .read.stores import LazyAnnData
from .read.values import COUNTS

CATALOGUE_COLUMNS = {"sgID_AB", "gem_group", "guide_id", "batch"}


@dataclass(frozen=True)
class Source:
    """A user's opened file or AnnData, with all that was detected in it. Its matrix is unread.

    `matrix` holds the expression of `genes`, `matrix_name` is its path in the file, and `values`
    says whether it has counts or normalised values. `alternatives` are the file's other usable
    matrices, by name. `labels` give each cell's perturbation, and `environments` the same as
    `split_by` divides them. `within` marks the cells of the `subset`, if one is set, and `batch`
    names a column of `obs`. If robid wrote the file, `total` is the total count to which it scaled
    the cells. `notes` say what was detected and how to overrule it, and `checks` hold the findings
    made on the way.
    """

    obs: pd.DataFrame
    matrix_name: str
    matrix: Matrix
    alternatives: Mapping[str, Matrix]
    values: str
    genes: Genes
    labels: Labels
    environments: Environments
    within: Array | None
    options: ReadOptions
    batch: str | None
    simulated: bool
    total: float | None
    notes: tuple[str, ...]
    checks: tuple[Check, ...]


@contextmanager
def open_source(data: Data, options: ReadOptions, scratch: Path | None = None) -> Iterator[Source]:
    """Open a file or an object as a `Source`, whose matrix can be read within the `with` block.

    `scratch` is a folder for the temporary files of a CSC matrix. Without it, none are written.
    """
    with open_data(data, options) as stored:
        yield annotate_source(stored, options, scratch)


@contextmanager
def open_data(
    data: Data, options: ReadOptions, expected: ExpectedColumns = NO_EXPECTATIONS
) -> Iterator[LazyAnnData]:
    """Open a file or an object as a `LazyAnnData`, which can be read within the `with` block.

    An `InputError` from the block gets the file's name, and HDF5's errors about a damaged file
    become an `InputError` too.
    """
    name = data if isinstance(data, Path) else f"the {type(data).__name__}"
    try:
        with ExitStack() as stack:
            yield read_data(data, options, expected, stack)
    except InputError as error:
        hint = ""
        has_settings = options.part(ReadOptions) != ReadOptions()
        if isinstance(error, SettingError) and not (has_settings or IN_SHELL.get()):
            hint = " In Python such settings are keywords."
            if isinstance(data, Path):
                entry = setting("datasets", {"mine": {"path": str(data), "KEY": "VALUE"}})
                hint += (
                    f" In the config they go beside the file's path, as in {entry} with "
                    f"{setting('dataset', 'mine')}."
                )
        raise InputError(f"Cannot use {name}. {error}{hint}") from error
    except OSError as error:
        if error.errno is not None:  # the system's own errors, such as a full disk
            raise
        raise InputError(f"{name} is damaged ({error}). Copy or download it again.") from error


def annotate_source(stored: LazyAnnData, options: ReadOptions, scratch: Path | None) -> Source:
    """Return opened data as a `Source`, with its matrix, genes, labels and batch identified.

    Each is taken from `options` if it is set there, and is otherwise detected.
    """
    expression = find_expression(stored, options)
    obs = stored.obs
    # The catalogue sets these columns, but a user's copy of one of its screens may lack them.
    lacking = []
    for key, name in (("guide", options.guide), ("batch", options.batch)):
        if name in CATALOGUE_COLUMNS and name not in obs.columns:
            lacking.append(f"There is no column {name!r} to take the {key} from.")
            options = options.model_copy(update={key: None})
    within = mask_subset(obs, options.subset)
    obs, labels = _find_labels(stored, expression.genes, options, within)
    environments = find_environments(obs, labels, options.split_by)
    batch = find_batch(obs, options.batch)

    def explain(key: str) -> str:
        """Return the words that tell the user whether a setting was given or detected."""
        given = getattr(options, key) is not None
        return f"set by `{key}`" if given else f"detected; set `{key}` to change it"

    kind = "raw counts" if expression.values == COUNTS else "already normalised values"
    notes = [
        f"{expression.name} holds {kind} ({explain('values')}).",
        f"The labels are in the column {labels.column!r} ({explain('label')}).",
        f"Controls are labelled {listing(map(repr, labels.controls))} ({explain('control')}).",
    ]
    for key, column in (("guide", labels.guide_column), ("batch", batch)):
        if column:
            notes.append(f"The {key} is in the column {column!r} ({explain(key)}).")
    if options.split_by:
        notes.append(
            f"`split_by` divides the {len(labels.names) - 1:,} perturbations into "
            f"{len(environments.names) - 1:,} groups of cells. The controls are not divided."
        )
    checks = [*labels.checks, *expression.checks]
    if "pooled" in stored.uns.get("robid", {}).get("aims", ()) and not options.split_by:
        message = (
            "These cells were once kept apart by `split_by`. Their labels are now read anew, which "
            f"pools them. Give {dataset_key('split_by')} again."
        )
        checks.append(Check("pooling", "warning", message))
    return Source(
        obs,
        expression.name,
        replace(expression.matrix, scratch=scratch),
        expression.alternatives,
        expression.values,
        expression.genes,
        labels,
        environments,
        within,
        options,
        batch,
        bool(stored.uns.get("simulated")),
        get_recorded_total(stored.uns.get("robid", {})),
        (*notes, *lacking, *stored.notes, *expression.notes, *labels.notes),
        tuple(checks),
    )


def _find_labels(
    stored: LazyAnnData, genes: Genes, options: ReadOptions, within: Array | None
) -> tuple[pd.DataFrame, Labels]:
    """Return `obs` and the labels of the cells `within` the subset.

    If no labels are found only because the subset leaves too little, the error says so.
    """
    try:
        return label_cells(stored, genes, options, within)
    except SettingError:
        if within is not None:
            refuse_lopsided_subset(*label_cells(stored, genes, options, None), options, within)
        raise

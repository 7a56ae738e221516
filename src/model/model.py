"""`Model`, which predicts new cells, is evaluated on other screens, and is saved and loaded."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..call import Input, LibraryCall, require_dataset_keys, warn_of_checks
from ..errors import InputError, ModelWarning, argument, listing
from ..screens.filters import MIN_CONTROLS
from ..screens.published import needs_converting
from ..screens.read.cell_table import ExpectedColumns
from ..screens.read.covariates import mask_subset
from ..screens.read.genes import Gene
from ..screens.read.matrix import Array
from ..settings.study import Splitting
from ..shifts.overlap import overlap
from .evaluation import Evaluation, evaluate_model
from .reading import OpenedCells, open_cells, tabulate_screen_labels, tabulate_source_labels
from .recipe import LabelledCells
from .response import Response
from .scale_check import check_lacking_genes, compare_levels, find_wrong_scale, warn_if_shallow
from .scaling import ScaledValues, Submatrix
from .schema import FORMAT_1_DEFAULTS, ModelFields
from .storage import load_model_fields, save_model
from .summary import FORMAT_1_WARNING, describe_model

# With more cells than this, the scale is checked on evenly spaced ones.
MAX_CHECKED_CELLS = 10_000
UNCHECKED_SCALE_WARNING = (
    "The scale of the data could not be checked, since they have too few of the most expressed "
    "training genes. If they were normalised differently from the training data, the predictions "
    "are wrong. To be sure, give a file that has all the genes of the training data."
)


@dataclass(frozen=True, repr=False, eq=False)
class Model(ModelFields):
    """A predictor of one response, from `fit_model`. Printed, it says how well it did.

    Attributes
    ----------
    response, genes, signature
        The `id` and `symbol` of the response, of each predictor, and of a signature's genes.
        `target` and `predictors` have the symbols alone.
    is_score
        Whether the response is a column of `obs`.
    validation
        For each kind of perturbation and method, the error on perturbations that were left out:
        the mean `mse`, the geometric mean `ratio` to the control mean's, their intervals,
        `n_perturbations` and `bound`. The kind `hit` has the hits of the other two kinds.
    hits
        A row for each hit while it was left out, with its `shift`, `predicted_shift` and errors.
        `mse_without_hits` is its error when all hits were left out at once.
    normalisation
        The scale of the training values, with its `target_sum` and the `excluded` genes.
    trained_on
        The perturbations of predictors, which give the span.
    kept_candidates
        Among how many genes the predictors were chosen, if `load_screen` had dropped the others.
    n_cells, simulated, settings, version
        The training cells, and how and by which release they were read.
    """

    @property
    def target(self) -> str:
        """The response's name."""
        return self.response.symbol

    @property
    def predictors(self) -> list[str]:
        """The predictors' symbols."""
        return [gene.symbol for gene in self.genes]

    @property
    def effects(self) -> pd.DataFrame:
        """Each predictor's entry of β^S, as `effect`, with its 95 % interval.

        It is the response's change for one unit of the predictor, with the others held fixed. That
        holds only where it is `identified`: where the predictor's own direction lies in the span.
        """
        span = self.predictor.span
        alone = np.eye(len(self.genes))  # the shift of each predictor by itself
        low, high = (np.nan, np.nan) if self.effect_intervals is None else self.effect_intervals
        columns = {
            "effect": span.identified,
            "effect_low": low,
            "effect_high": high,
            "identified": overlap(span, alone) >= Splitting().overlap_threshold,
        }
        return pd.DataFrame(columns, self.predictors)

    @property
    def identified(self) -> pd.Series:
        """The identified ones of `effects`, without their intervals."""
        effects = self.effects
        return effects["effect"][effects["identified"]]

    def predict(
        self, data: Input, *, rescale: bool = True, check_scale: bool = True, **settings: Any
    ) -> pd.Series:
        """Predict the response in each cell, on the scale that it had in training.

        Parameters
        ----------
        data
            What `load_screen` takes or returns. It needs no labels, controls or response.
        rescale
            False says that logs were scaled as the training data were, whatever they add up to.
        check_scale
            False predicts even if the values do not seem to be on the training scale.
        **settings
            How to read it, as for `load_screen`. Of the filters, only `subset` applies.

        Returns
        -------
        pandas.Series
            By cell. A cell without any count gets NaN.
        """
        with self._open_cells(data, settings, self.normalisation.excluded) as (call, opened):
            names = opened.names
            within = mask_subset(opened.stored.obs, call.dataset.subset)
            rows = np.arange(len(names)) if within is None else np.flatnonzero(within)
            read, doubts = self._read_and_check(opened, rows, rescale)
            if doubts and check_scale:
                way_on = f"To predict anyway, pass {argument('check_scale', False)}."
                raise InputError(" ".join([*doubts, way_on]))
            warn_of_checks(pd.DataFrame(opened.expression.checks))
        if isinstance(data, pd.DataFrame) and len(data) == len(names):
            names = data.index
        predictions = pd.Series(
            self.predictor.predict(read.parts[0]), names[rows], name=self.target
        )
        if empty := predictions.isna().sum():
            warnings.warn(
                f"{empty:,} cells have no counts, and get NaN. Remove them from the data if you "
                "need a number for every cell.",
                ModelWarning,
                stacklevel=2,
            )
        return predictions

    def evaluate(
        self, data: Input, *, centre: bool = False, rescale: bool = True, **settings: Any
    ) -> Evaluation:
        """Check the model on a labelled screen. Where `predict` doubts the scale, this warns.

        Parameters
        ----------
        data, rescale, **settings
            As for `predict`, but the screen needs labels and controls.
        centre
            Move the screen's controls onto the training controls first, in the predictors and the
            response. This is for another batch or cell line.

        Returns
        -------
        Evaluation
            A DataFrame with a row for each perturbation that does not aim at the response: `kind`,
            `regime`, `overlap`, `n_cells`, `mse`, `control_mean_mse`, the `bound` of its kind or
            of the hits, the response's mean `shift` from the controls, the `predicted_shift`, and
            whether it is a `hit`. Without the response, the errors and `shift` are NaN.
        """
        genes = () if self.is_score else self.signature or (self.response,)
        response = Response(self.response, genes, self.normalisation.excluded)
        with self._open_cells(data, settings) as (call, opened):
            if screen := call.get_ready_screen():
                codes, labels = screen.codes, tabulate_screen_labels(screen)
            else:
                source = opened.read_labels(call.dataset)
                codes, labels = source.environments.codes, tabulate_source_labels(source)
                warn_of_checks(pd.DataFrame(source.checks))
            rows = np.flatnonzero(response.find_usable_cells(opened, codes, labels))
            response_columns = response.find_columns(opened)
            read, doubts = self._read_and_check(opened, rows, rescale, response_columns)
            x = read.parts[0]
            y = response.read_values(opened, rows, read.response)
            ids = [opened.genes.ids[column] for column in opened.find_columns(self.genes)]
        known = y[~np.isnan(y)]
        empty = []
        if self.signature and len(known):
            zeros = read.response_zeros
            empty = self.scale_check.find_unmeasured_genes(self.signature, zeros, len(known))
        if len(known) and not known.any():
            empty = empty or [self.target]
        if empty:
            doubts.append(
                f"{listing(empty)} is zero in every cell, and is taken as not measured. To measure "
                "errors, give data that have its values."
            )
        has_response = len(known) > 0 and not empty
        values = np.column_stack([x, y if has_response else np.zeros(len(x))])
        cells = LabelledCells.from_values(values, codes[rows], labels, ids)
        if cells.sizes[0] < MIN_CONTROLS or not cells.sizes[1:].any():
            raise InputError(
                f"`evaluate` needs at least {MIN_CONTROLS} control cells, and a perturbation of "
                f"something other than {self.target}. For cells without those, use `predict`."
            )
        for doubt in doubts:
            warnings.warn(doubt, ModelWarning, stacklevel=2)
        return evaluate_model(self, cells, has_response, centre, doubts)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one JSON file. It replaces only a file that robid wrote there."""
        save_model(self, Path(path).expanduser())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model that `save` wrote. This runs no code from the file."""
        model = cls(**vars(load_model_fields(Path(path).expanduser())))
        model._warn_if_outdated()
        return model

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. One of format 1 gets the fields that it lacks, and a warning."""
        vars(self).update(FORMAT_1_DEFAULTS | state)
        self._warn_if_outdated()

    def __repr__(self) -> str:
        return describe_model(self, self.effects)

    def _warn_if_outdated(self) -> None:
        """Warn that the model should be refitted, if it was first saved in format 1."""
        if self.hits is None:
            warnings.warn(FORMAT_1_WARNING, ModelWarning, stacklevel=3)

    @contextmanager
    def _open_cells(
        self, data: Input, settings: dict[str, Any], ignored: Sequence[Gene] = ()
    ) -> Iterator[tuple[LibraryCall, OpenedCells]]:
        """Open the data to apply the model to. Yield the parsed arguments and the opened cells.

        The values of the `ignored` genes play no part in telling counts from logs.
        """
        require_dataset_keys(settings)
        call = LibraryCall.from_arguments(data, settings)
        source = (
            call.prepare_request(record_hashes=False)[0]
            if needs_converting(call.dataset)
            else call.data
        )
        expected = ExpectedColumns(
            genes=self.normalisation.genes, optional=self.normalisation.excluded
        )
        with open_cells(source, call.dataset, expected, ignored) as opened:
            yield call, opened

    def _read_and_check(
        self, opened: OpenedCells, rows: Array, rescale: bool, response: Sequence[int] = ()
    ) -> tuple[ScaledValues, list[str]]:
        """Return the values of `rows` on the training scale, and any reasons to refuse them.

        The first of the values' `parts` has the predictors. `response` has the columns of the
        response's genes, if it is wanted too. Doubts that are too small for a refusal become
        warnings.
        """
        normalisation = self.normalisation
        predictors = Submatrix(rows, opened.find_columns(self.genes))
        scaling = normalisation.plan_scaling(opened, rescale)
        levels = self.scale_check.find_reference_genes(opened.genes)
        step = 1 + len(rows) // MAX_CHECKED_CELLS
        samples = [Submatrix(rows[::step], np.array(list(levels), int))]
        if not scaling.scales_response:  # then the file's own scale must be right as well
            samples.append(samples[0]._replace(as_stored=True))
        read = scaling.read(rows, [predictors, *samples], response)
        x, *references = read.parts
        comparisons = [compare_levels(list(levels.values()), values) for values in references]

        doubts = [doubt for found in comparisons for doubt in find_wrong_scale(found)][-1:]
        if scaling.n_genes is not None and not doubts:
            doubts = check_lacking_genes(comparisons[0], scaling.n_genes, normalisation.n_genes)
        doubts = self.scale_check.check_predictor_zeros(self.predictors, x) + doubts
        if doubts:  # the warnings below would then name the wrong cause
            return read, doubts
        if scaling.on_trust and self.scale_check.can_compare and np.isnan(comparisons[0].ratio):
            warnings.warn(UNCHECKED_SCALE_WARNING, ModelWarning, stacklevel=3)
        if normalisation.depth and scaling.size_factors is not None:
            warn_if_shallow(read.totals * scaling.size_factors[rows], normalisation.depth)
        return read, []

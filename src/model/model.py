"""A fitted model, as a user meets it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from ..analyses.shared.words import capitalised, joined, number
from ..call import Call, Input, require_dataset_keys, warn_of
from ..errors import InputError, ModelWarning
from ..screens.filters import MIN_CONTROLS
from ..screens.read.covariates import subset_mask
from ..settings.study import Splitting
from ..shifts.overlap import overlap
from . import storage
from .evaluation import Evaluation, by_perturbation, control_distance
from .normalisation import Gene, Normalisation
from .reading import OpenedCells, labels_of_screen, labels_of_source, open_cells
from .recipe import LabelledCells, Predictor

FAR_CONTROLS = 0.5  # standard deviations, from which `evaluate` warns
KINDS = {"predictor": "perturbations of a predictor", "other": "other perturbations"}


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A predictor of one response, from `fit_model`. Printed, it says how well it did.

    Attributes
    ----------
    response, genes
        The `id` and `symbol` of the response and of each predictor. `target` and `predictors` have
        the symbols alone.
    is_score
        Whether the response is a column of `obs`.
    validation
        For each kind of perturbation and method, the error on perturbations that were left out:
        the mean `mse`, the geometric mean `ratio` to the control mean's, their intervals,
        `n_perturbations` and `bound`.
    normalisation
        The scale of the training values, with its `target_sum`.
    trained_on
        The perturbations of predictors, which give the span.
    n_cells, simulated, settings, version
        The training cells, and how and by which release they were read.
    """

    response: Gene
    is_score: bool
    genes: list[Gene]
    predictor: Predictor
    normalisation: Normalisation
    validation: pd.DataFrame
    trained_on: list[str]
    n_cells: int
    simulated: bool
    settings: dict[str, Any]
    version: str

    @property
    def target(self) -> str:
        """The response's name."""
        return self.response.symbol

    @property
    def predictors(self) -> list[str]:
        """The predictors' symbols."""
        return [gene.symbol for gene in self.genes]

    @property
    def identified(self) -> pd.Series:
        """The effect on the response of each predictor whose own direction lies in the span."""
        span = self.predictor.span
        effects = pd.Series(span.identified, self.predictors, name="effect")
        alone = np.eye(len(effects))  # the shift of each predictor by itself
        return effects[overlap(span, alone) >= Splitting().overlap_threshold]

    def predict(self, data: Input, *, rescale: bool = True, **settings: Any) -> pd.Series:
        """Predict the response in each cell, on the scale that it had in training.

        Parameters
        ----------
        data
            What `load_screen` takes or returns. It needs no labels, controls or response.
        rescale
            False takes logs as they are, for those who know that they are on the training scale.
        **settings
            How to read it, as for `load_screen`. Of the filters, only `subset` applies.

        Returns
        -------
        pandas.Series
            By cell. A cell without any count gets NaN.
        """
        with self._opened(data, settings) as (call, opened):
            columns = opened.columns(self.genes)
            x = self.normalisation.read(opened.stored, opened.expression, columns, rescale)
            names, within = opened.names, subset_mask(opened.stored.obs, call.dataset.subset)
            warn_of(pd.DataFrame(opened.expression.checks))
        if isinstance(data, pd.DataFrame) and len(data) == len(names):
            names = data.index
        predictions = pd.Series(self.predictor.predict(x), names, name=self.target)
        predictions = predictions if within is None else predictions[within]
        if empty := predictions.isna().sum():
            warnings.warn(
                f"{empty:,} cells have no counts, and get NaN.", ModelWarning, stacklevel=2
            )
        return predictions

    def evaluate(
        self, data: Input, *, centre: bool = False, rescale: bool = True, **settings: Any
    ) -> Evaluation:
        """Check the model on a labelled screen.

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
            `regime`, `overlap`, `n_cells`, `mse`, `control_mean_mse` and the kind's `bound`.
            Without the response, the errors are NaN.
        """
        cells, has_response = self._labelled(data, rescale, settings)
        table = by_perturbation(self.predictor, cells, centre)
        if not has_response:
            table[["mse", "control_mean_mse"]] = np.nan
        bounds = self.validation[self.validation["method"] == "model"].set_index("kind")["bound"]
        evaluation = Evaluation(table.assign(bound=table["kind"].map(bounds)))

        gaps = control_distance(self.predictor, cells.values[cells.codes == 0])
        distance, response_gap = float(np.sqrt(np.mean(gaps[:-1] ** 2))), abs(gaps[-1])
        text = f"These controls lie {distance:.2f} standard deviations from the training controls"
        text += (
            f" in the predictors, and {response_gap:.2f} in the response." if has_response else "."
        )
        if centre:
            text += " That gap was taken out."
        elif max(distance, response_gap if has_response else 0) >= FAR_CONTROLS:
            text += " That gap is part of every error. `centre=True` takes it out."
            warnings.warn(text, ModelWarning, stacklevel=2)
        evaluation.control_distance, evaluation.about_controls = distance, text
        return evaluation

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one JSON file. It replaces an earlier model, and nothing else."""
        storage.save(vars(self), Path(path).expanduser())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model that `save` wrote. This runs no code from the file."""
        return cls(**storage.load(Path(path).expanduser()))

    @contextmanager
    def _opened(self, data: Input, settings: dict[str, Any]) -> Iterator[tuple[Call, OpenedCells]]:
        require_dataset_keys(settings)
        call = Call.of(data, settings)
        source = call.prepared(record_hashes=False)[0] if call.dataset.test_cells else call.data
        with open_cells(source, call.dataset) as opened:
            yield call, opened

    def _labelled(
        self, data: Input, rescale: bool, settings: dict[str, Any]
    ) -> tuple[LabelledCells, bool]:
        """The screen's cells, and whether it has the response. If not, zeros stand for it."""
        with self._opened(data, settings) as (call, opened):
            if screen := call.ready_screen():
                codes, labels = screen.codes, labels_of_screen(screen)
            else:
                source = opened.labelled(call.dataset)
                codes, labels = source.environments.codes, labels_of_source(source)
                warn_of(pd.DataFrame(source.checks))
            is_measured = not self.is_score and bool(self.response.columns(opened.genes))
            columns = opened.columns([*self.genes, self.response] if is_measured else self.genes)
            values = self.normalisation.read(opened.stored, opened.expression, columns, rescale)
            ids = [opened.expression.genes.ids[column] for column in columns]
            score = opened.score(self.target) if self.is_score else None
        if not is_measured:
            values = np.column_stack([values, np.zeros(len(values)) if score is None else score])
            # Where the response is not measured, only its name tells its own perturbation.
            aim_at_it = labels.index[
                labels["pooled"].isin([self.response.id, self.response.symbol])
            ]
            codes = np.where(np.isin(codes, aim_at_it), -1, codes)
            ids.append(self.response.id)
        cells = LabelledCells.of(values, codes, labels, ids[:-1], ids[-1])
        if cells.sizes[0] < MIN_CONTROLS or not cells.sizes[1:].any():
            raise InputError(
                f"`evaluate` needs {MIN_CONTROLS} controls and a perturbation that does not aim at "
                "the response. `predict` needs neither."
            )
        return cells, is_measured or score is not None

    def __repr__(self) -> str:
        data = "simulated cells" if self.simulated else "cells"
        lines = [
            f"Model of {self.target} from {joined(self.predictors)}, on {self.n_cells:,} {data}",
            *(self._verdict(kind) for kind in KINDS),
            self._identification(),
        ]
        return "\n  ".join(fill(line, 98, subsequent_indent="    ") for line in lines)

    def _verdict(self, kind: str) -> str:
        rows = self.validation[self.validation["kind"] == kind].set_index("method")
        ours, errors = rows.loc["model"], rows["mse"]
        if not ours["n_perturbations"]:
            return f"The screen had no {KINDS[kind]}, so the model is untested under them."
        text = (
            f"Under {KINDS[kind]} ({ours['n_perturbations']:,} left out), its error is "
            f"{number(errors['model'])}, the control mean's {number(errors['mean'])} and OLS's "
            f"{number(errors['ols'])}."
        )
        if errors["model"] >= errors["mean"]:
            text += " It is no better than the control mean."
        elif not ours["ratio_high"] < 1:
            text += " It is not clearly better than the control mean."
        if np.isnan(ours["bound"]):
            return f"{text} {capitalised(ours['note'])}."
        level = self.settings["bound_level"]
        return (
            f"{text} A new one's error should stay under {number(ours['bound'])} (level {level:g})."
        )

    def _identification(self) -> str:
        effects, rank = self.identified, int(self.predictor.span.rank)
        known = joined([f"{gene} ({effect:+.2g})" for gene, effect in effects.items()])
        if len(effects) == len(self.genes):
            return f"Training identified every predictor's effect: {known}."
        if len(effects):
            return f"Training identified the effect of {known}, and of no other predictor."
        combined = f", only effects along {rank} of their combinations" if rank else ""
        return f"Training identified no predictor's effect{combined}."

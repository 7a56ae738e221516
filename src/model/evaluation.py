"""How a model fares on a labelled screen, perturbation by perturbation."""

import html
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd

from ..analyses.shared.drawing import Figure
from ..analyses.shared.words import format_number
from ..errors import ModelWarning, argument
from ..screens.read.symbols import add_perturbation_symbols, spell_out_ids
from ..settings.study import Splitting
from ..shifts.grouped_cells import GroupedCells
from ..shifts.linalg import Array
from ..shifts.overlap import hotelling_p_value, overlap
from ..study.split import REGIMES, assign_regimes
from .figure import draw_evaluation
from .recipe import LabelledCells, Predictor
from .schema import ModelFields
from .summary import describe_coverage, describe_worst_shifts, name_response, wrap_paragraphs
from .validation import is_hit

# `evaluate` warns if the controls lie so many standard deviations from the training controls.
MAX_CONTROL_GAP = 0.5
MAX_PRINTED_ROWS = 30
# The columns that are printed, before `bound`.
PRINTED = ["perturbation", "n_cells", "hit", "shift", "predicted_shift", "mse", "control_mean_mse"]


class Evaluation(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with a row for each perturbation. Printed, it leads with the errors.

    Attributes
    ----------
    control_distance : float
        How far the screen's controls lie from the training controls: the root mean square over
        the predictors, in standard deviations of the latter.
    about_controls : str
        The same as a sentence.
    doubts : list of str
        Why `predict` would refuse the screen's scale, and why its response counts as absent.
    target : str
        The response's name.
    """

    _metadata: ClassVar = ["control_distance", "about_controls", "doubts", "target"]

    def __repr__(self) -> str:
        if not self._has_all_columns:
            return str(super().__repr__())
        rows = self.loc[self["predicted_shift"].abs().sort_values(ascending=False).index]
        rows = rows.sort_values("shift", key=abs, ascending=False, kind="stable")
        table = rows[[*PRINTED, "bound"]].head(MAX_PRINTED_ROWS)
        table = table.assign(perturbation=table["perturbation"].map(spell_out_ids))
        text = table.to_string(index=False, float_format=format_number, na_rep="")
        more = len(self) - len(table)
        end = f"\nand {more:,} more, with smaller shifts" if more else ""
        return f"{wrap_paragraphs(self._summarise())}\n{text}{end}"

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self._summarise())
        return f"{lines}{super()._repr_html_()}"

    def figure(self) -> Figure:
        """Return a figure of the perturbations' mean shifts and errors.

        The left panel plots the predicted shift against the observed one, and names the strongest
        hits. The right one plots the model's error against the control mean's, with the bounds.
        """
        return draw_evaluation(self, self.target)

    @property
    def _has_all_columns(self) -> bool:
        """Whether the table has the columns that its summary needs.

        A user may have dropped some, and an earlier release's pickle lacks some.
        """
        return {*PRINTED, "bound", "kind"} <= set(self.columns)

    def _summarise(self) -> list[str]:
        """Return the paragraphs that are printed above the table, or none if it lacks columns."""
        if not self._has_all_columns:
            return []
        lines = [self.about_controls, *self.doubts]
        if self["mse"].isna().all():
            return [*lines, f"The screen lacks {self.target}, so no error can be measured."]
        hits = self[self["hit"]]
        if hits.empty:
            lines.append(f"There are no hits: no perturbation clearly moves {self.target}.")
        else:
            definition = f"A hit is a perturbation that clearly moves {self.target}."
            errors = _describe_errors(hits, "the hits")
            lines += [f"{definition} {errors}", describe_worst_shifts(hits)]
        coverage = "A bound is the error that training expected a perturbation to stay under. "
        coverage += " ".join(f"{line}." for line in describe_coverage(self))
        if self["bound"].hasnans:
            coverage += " A bound is missing where training had too few such perturbations."
        return [*lines, _describe_errors(self, "all perturbations"), coverage]


def _describe_errors(rows: pd.DataFrame, which: str) -> str:
    """Return a sentence with the model's and the control mean's error, averaged over `rows`."""
    return (
        f"Under {which} (n = {len(rows):,}), the mean squared error is "
        f"{format_number(rows['mse'].mean())}. Predicting the mean of the training controls "
        f"gives {format_number(rows['control_mean_mse'].mean())}."
    )


def evaluate_model(
    model: ModelFields, cells: LabelledCells, has_response: bool, centre: bool, doubts: list[str]
) -> Evaluation:
    """Return the model's errors, shifts and bounds for each perturbation of the cells.

    It warns if the controls lie far from the training controls, unless `centre` takes that gap out.
    Without `has_response`, the cells hold zeros in place of the response, and the errors are NaN.
    `doubts` are sentences about the file's scale, which the result prints.
    """
    table = _score_perturbations(model.predictor, cells, centre)
    if not has_response:
        table[["mse", "control_mean_mse", "shift"]] = np.nan
    bounds = model.validation[model.validation["method"] == "model"].set_index("kind")["bound"]
    kinds = table["kind"].mask(table["hit"] & ("hit" in bounds), "hit")
    table.insert(table.columns.get_loc("shift"), "bound", kinds.map(bounds))

    gaps = _measure_control_gaps(model.predictor, cells.values[cells.codes == 0])
    distance = float(np.sqrt(np.mean(gaps[:-1] ** 2)))
    response_gap = abs(gaps[-1]) if has_response else 0
    text = f"These controls lie {distance:.2f} standard deviations from the training controls"
    text += " in the predictors"
    text += f", and {response_gap:.2f} in {name_response(model)}." if has_response else "."
    if centre:
        text += " That gap was subtracted before predicting."
    elif max(distance, response_gap) >= MAX_CONTROL_GAP:
        text += f" That gap adds to every error. To subtract it, pass {argument('centre', True)}."
        warnings.warn(text, ModelWarning, stacklevel=3)
    evaluation = Evaluation(add_perturbation_symbols(table))
    evaluation.control_distance = distance
    evaluation.about_controls = text
    evaluation.doubts = doubts
    evaluation.target = name_response(model)
    return evaluation


def _measure_control_gaps(predictor: Predictor, controls: Array) -> Array:
    """Return how far the new controls' mean lies from that of the training controls.

    There is one signed gap for each predictor and a last one for the response, in standard
    deviations of the training controls.
    """
    spread = np.sqrt(np.diag(predictor.controls.second))
    return np.asarray((controls.mean(0) - predictor.centre) / np.where(spread > 0, spread, np.inf))


def _score_perturbations(predictor: Predictor, cells: LabelledCells, centre: bool) -> pd.DataFrame:
    """Return a table of each perturbation's kind, regime, errors and mean shifts.

    Shifts are measured from the screen's own controls. With `centre`, all cells are first moved so
    that these lie on the training controls. Whether a shift is identifiable depends only on its
    overlap with the span, since a label of another screen need not be the perturbation trained on.
    """
    present = np.flatnonzero(cells.sizes)
    values = cells.values[np.argsort(cells.codes, kind="stable")]
    own_centre = values[: cells.sizes[0]].mean(0)
    grouped = GroupedCells(values - own_centre, cells.sizes[present])
    x = grouped.without_target()
    share = overlap(predictor.span, x.mean[1:])
    rule = Splitting()
    shifted = hotelling_p_value(x.reference, x[1:]) < rule.shift_alpha
    regime = assign_regimes(share >= rule.overlap_threshold, shifted, predictor.span.rank)
    if centre:
        values = grouped.cells + predictor.centre
    y = values[:, -1]
    predicted = predictor.predict(values[:, :-1])

    def means(of_cells: Array) -> Array:
        return np.asarray(np.add.reduceat(of_cells, grouped.starts) / grouped.n)

    shift = means(y)[1:] - means(y)[0]
    labels = cells.labels.iloc[present[1:]]
    return pd.DataFrame(
        {
            "perturbation": labels["name"].to_numpy(),
            "kind": np.where(labels["own"], "predictor", "other"),
            "regime": np.take(REGIMES, regime),
            "overlap": share,
            "n_cells": grouped.sizes[1:],
            "mse": means((y - predicted) ** 2)[1:],
            "control_mean_mse": means((y - predictor.centre[-1]) ** 2)[1:],
            "shift": shift,
            "predicted_shift": means(predicted)[1:] - means(predicted)[0],
            "hit": is_hit(shift, grouped.sizes[1:], y[: cells.sizes[0]]),
        }
    )

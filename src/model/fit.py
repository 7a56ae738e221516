"""`fit_model`: from a screen to a validated `Model`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..call import Call, Input, require_dataset_keys, warn_of
from ..errors import InputError, listing
from ..files.paths import VERSION
from ..panels.gene_names import resolve
from ..screens.filters import MIN_CONTROLS
from ..screens.normalise import log_normalised
from ..screens.preprocess import screen_in_memory
from ..screens.read.formats import Data, from_anndata
from ..screens.read.matrix import Array
from ..screens.read.values import COUNTS
from ..screens.screen import Screen
from ..settings.dataset import Preprocessing
from ..settings.study import MAX_PREDICTORS
from ..shifts.moments import centre_of
from ..study.lasso import column_order
from .model import Model
from .normalisation import Gene, Normalisation, Totals
from .reading import OpenedCells, labels_of_screen, open_cells
from .recipe import LabelledCells, Predictor
from .validation import held_out_errors, validation_table

MOST_CANDIDATES = 500  # that the Lasso sees
CONTROL_VALUES = 1 << 27  # beyond these, predictors are chosen on evenly spaced controls


def fit_model(
    data: Input,
    target: str,
    predictors: int | Sequence[str] = 10,
    *,
    base: Any = None,
    seed: int = 0,
    bound_level: float = 0.9,
    **settings: Any,
) -> Model:
    """Fit one predictor that stays safe under new perturbations, and validate it.

    Parameters
    ----------
    data
        What `load_screen` takes, or what it returned. It is never changed.
    target
        The response: a gene, or a numeric column of `obs`.
    predictors
        A list of measured genes, or how many the Lasso on the controls is to choose. At most 30.
    base
        A scikit-learn regressor to use in place of least squares. Such a model cannot be saved as
        JSON.
    seed
        Seeds the folds, and a `base` whose `random_state` is None.
    bound_level
        The chance with which a bound should hold for a new perturbation.
    **settings
        Any key of a dataset, as for `load_screen`.

    Returns
    -------
    Model
        Print it to see how well it did.

    Examples
    --------
    >>> model = fit_model("demo", target="SIM1", predictors=3)
    >>> model.predict("demo")
    """
    require_dataset_keys(settings)
    _check_arguments(target, predictors, base)
    call = Call.of(data, settings | {"seed": seed, "bound_level": bound_level})
    screen, data, rows = _screen(call)
    with open_cells(data, call.dataset) as opened:
        totals = Totals.of(opened.stored, opened.expression)
        are_counts = opened.expression.values == COUNTS
        scale = Normalisation.of(
            totals, screen.about["target_sum"] if are_counts else totals.common
        )
        response, score = _response(opened, target)
        if isinstance(predictors, Integral):
            chosen = _choose(opened, screen, rows, response, score, int(predictors))
        else:
            chosen = _named(opened, predictors, response)
        columns = opened.columns(chosen if score is not None else [*chosen, response])
        values = scale.read(opened.stored, opened.expression, columns, rescale=are_counts)
    values = values if score is None else np.column_stack([values, score])
    ids = [gene.id for gene in chosen]
    cells = LabelledCells.of(values[rows], screen.codes, labels_of_screen(screen), ids, response.id)
    _require_variation(cells.values[cells.codes == 0, -1], response)
    if "checks" in screen.history:
        warn_of(screen.history["checks"])
    errors = held_out_errors(cells, base, call.config.seed)
    recorded = {"seed": call.config.seed, "bound_level": call.config.bound_level}
    return Model(
        response=response,
        is_score=score is not None,
        genes=chosen,
        predictor=Predictor.fit(cells, base, call.config.seed),
        normalisation=scale,
        validation=validation_table(errors, call.config.bound_level),
        trained_on=list(cells.labels["name"][cells.own_labels]),
        n_cells=len(cells.values),
        simulated=screen.simulated,
        settings={"dataset": call.name, **call.dataset.part(Preprocessing).changed(), **recorded},
        version=VERSION,
    )


def _check_arguments(target: Any, predictors: Any, base: Any) -> None:
    if not isinstance(target, str):
        raise InputError(f"target must name one gene or one column of obs, not {target!r}.")
    listed = np.ndim(predictors) == 1 and all(isinstance(name, str) for name in predictors)
    count = len(predictors) if listed else predictors
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or count not in range(1, MAX_PREDICTORS + 1)
    ):
        raise InputError(
            f"predictors must be a number from 1 to {MAX_PREDICTORS}, or a list of so many genes, "
            f"not {predictors!r}."
        )
    if base is not None and (isinstance(base, type) or not hasattr(base, "fit")):
        raise InputError("base must be a scikit-learn regressor, such as `Ridge()`.")


def _screen(call: Call) -> tuple[Screen, Data, Array]:
    """The checked and filtered cells, the data that hold their values, and their rows there."""
    if ready := call.ready_screen():
        return ready, call.data, np.arange(len(ready.codes))
    data, request = call.prepared(record_hashes=False)
    screen = Screen.of(from_anndata(screen_in_memory(data, replace(request, stores_values=False))))
    return screen, data, screen.obs["source_row"].to_numpy()


def _response(opened: OpenedCells, target: str) -> tuple[Gene, Array | None]:
    """The response, and its values if it is a column of `obs`."""
    score = opened.score(target)
    if score is None:
        try:
            return _genes(opened, [target], "`target`")[0], None
        except InputError as error:
            raise InputError(f"{error} Nor is it a numeric column of obs.") from None
    if target in opened.genes.symbols:
        raise InputError(f"{target} is both a gene and a column of obs. Rename that column.")
    return Gene(target, target), score


def _genes(opened: OpenedCells, names: Sequence[str], origin: str) -> list[Gene]:
    genes = opened.genes
    symbols = dict(zip(genes.ids, genes.symbols, strict=True))
    return [Gene(gene_id, symbols[gene_id]) for gene_id in resolve(names, genes, origin)]


def _named(opened: OpenedCells, names: Any, response: Gene) -> list[Gene]:
    genes = list(dict.fromkeys(_genes(opened, list(names), "`predictors`")))
    if response in genes:
        raise InputError(f"{response.symbol} is the target. Take it out of `predictors`.")
    return genes


def _choose(
    opened: OpenedCells,
    screen: Screen,
    rows: Array,
    response: Gene,
    score: Array | None,
    count: int,
) -> list[Gene]:
    """The genes that the study's Lasso puts first on the controls."""
    matrix, genes = opened.expression.matrix, opened.genes
    controls = rows[screen.codes == 0]
    if score is not None:
        controls = controls[~np.isnan(score[controls])]
    controls = controls[:: 1 + len(controls) * matrix.shape[1] // CONTROL_VALUES]
    x, done = np.empty((len(controls), matrix.shape[1]), np.float32), 0
    for block in matrix.gather(controls, np.arange(matrix.shape[1])):
        if opened.expression.values == COUNTS:
            block = log_normalised(block, block.sum(axis=1), screen.about["target_sum"])
        x[done : done + len(block)] = block
        done += len(block)
    y = (x[:, genes.ids.index(response.id)] if score is None else score[controls]).astype(float)
    _require_variation(y, response)
    y -= centre_of(y)

    usable = np.flatnonzero((np.ptp(x, axis=0) > 0) & (np.array(genes.ids) != response.id))
    if len(usable) < count:
        raise InputError(
            f"Only {len(usable)} other genes vary in the controls "
            f"({listing(genes.symbols[c] for c in usable)}). Set `predictors` to at most that."
        )
    x -= x.mean(axis=0, dtype=float)
    spread = np.sqrt(np.einsum("ij,ij->j", x, x))
    correlation = np.abs(y.astype(np.float32) @ x)[usable] / spread[usable]
    candidates = np.sort(usable[np.argsort(-correlation, kind="stable")[:MOST_CANDIDATES]])
    order = column_order(x[:, candidates].astype(float))(y, np.ones(len(candidates), bool))
    return [Gene(genes.ids[column], genes.symbols[column]) for column in candidates[order[:count]]]


def _require_variation(control_values: Array, response: Gene) -> None:
    if len(control_values) < MIN_CONTROLS or np.ptp(control_values) == 0:
        raise InputError(
            f"{response.symbol} is constant in the controls, or fewer than {MIN_CONTROLS} of them "
            "have a value. Choose another `target`."
        )

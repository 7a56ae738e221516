"""`fit_model`: from a screen to a validated `Model`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from ..call import Input, LibraryCall, require_dataset_keys, warn_of_checks
from ..errors import IN_SHELL, InputError, argument, listing
from ..files.paths import VERSION
from ..screens.filters import MIN_CONTROLS
from ..screens.preprocess import PreprocessingRequest, preprocess_source
from ..screens.read.cell_table import ExpectedColumns
from ..screens.read.formats import from_anndata
from ..screens.read.genes import Gene, mask_genes
from ..screens.read.matrix import Array
from ..screens.screen import Screen
from ..settings.dataset import Preprocessing
from ..settings.study import MAX_PREDICTORS
from .choice import Candidates
from .effects import bootstrap_effects
from .model import Model
from .normalisation import choose_normalisation
from .reading import OpenedCells, open_cells, tabulate_screen_labels
from .recipe import LabelledCells, Linear, Predictor
from .response import Response
from .scale_check import ScaleCheck
from .scaling import ScaledValues, Scaling, Submatrix
from .validation import (
    assign_folds,
    compute_held_out_errors,
    hold_out,
    measure_shifts,
    tabulate_hits,
    tabulate_validation,
)

# With more cells times genes than this, the predictors are chosen on evenly spaced cells.
MAX_CANDIDATE_VALUES = 1 << 27
# If the predictors explain more of a column of `obs`, it must have been computed from them.
MAX_EXPLAINED_VARIANCE = 0.99


def fit_model(
    data: Input,
    target: str | Sequence[str],
    predictors: int | Sequence[str] = 10,
    *,
    exclude: Sequence[str] | None = None,
    base: Any = None,
    seed: int = 0,
    bound_level: float = 0.9,
    **settings: Any,
) -> Model:
    """Fit a model that predicts a gene or a score from other genes, and test it on perturbations.

    The predictors must be measured in each cell that is predicted, so the model cannot forecast a
    perturbation that has not been carried out.

    Parameters
    ----------
    data
        What `load_screen` takes, or what it returned. It is never changed.
    target
        What to predict: a gene, a numeric column of `obs`, or a signature, which is a list of genes
        whose mean is predicted. Its genes are neither predictors nor in the predictors' total.
    predictors
        A list of measured genes, or how many the Lasso is to choose. At most 30.
    exclude
        More genes to keep out of the predictors and their total. For a column of `obs`, name those
        from which it was computed, or give `[]` if no measured gene went into it. That is required
        if the Lasso chooses the predictors. Genes that are not measured are named in a warning.
    base
        A scikit-learn regressor to use in place of least squares. Such a model cannot be saved as
        JSON.
    seed
        Seeds the effects' intervals, and a `base` whose `random_state` is None.
    bound_level
        The chance with which a new perturbation's error should stay under the printed bound.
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
    targets = _to_name_list(target, "target")
    exclude = None if exclude is None else list(filter(None, _to_name_list(exclude, "exclude")))
    _check_arguments(targets, predictors, base)
    n_to_choose = int(predictors) if isinstance(predictors, Integral) else 0
    call = LibraryCall.from_arguments(data, settings | {"seed": seed, "bound_level": bound_level})
    seed = call.config.seed
    source, request = call.prepare_request(record_hashes=False)
    expected = ExpectedColumns(response=targets[0] if len(targets) == 1 else None)
    with open_cells(source, request.settings, expected) as opened:
        response = Response.from_names(opened, targets, exclude or [])
        if n_to_choose:
            _require_exclude(response, exclude)
        screen, rows = _preprocess(call, opened, request)
        labels = tabulate_screen_labels(screen)
        usable = response.find_usable_cells(opened, screen.codes, labels)
        if (score := response.read_column(opened)) is not None:
            usable &= ~np.isnan(score[rows])
        rows = rows[usable]
        codes = screen.codes[usable]

        named = [] if n_to_choose else _find_named_predictors(opened, predictors, response)
        normalisation = choose_normalisation(opened, screen, response, rows[codes == 0])
        scaling = normalisation.plan_scaling(opened)
        genes, candidates, read = _read_candidates(scaling, response, rows, codes)
        y = response.read_values(opened, rows, read.response)
        if scaling.size_factors is not None:
            counts = read.totals * scaling.size_factors[rows]
            normalisation = replace(normalisation, depth=float(np.median(counts[counts > 0])))
        known = ~np.isnan(y) & ((read.totals > 0) | (scaling.target_sum is None))
        rows, codes, y = rows[known], codes[known], y[known]

        shifts = measure_shifts(labels, codes, y)
        folds = assign_folds(labels, shifts, [gene.id for gene in named])
        n_folds = len(folds)
        if shifts["hit"].any():  # one more fit, to which every hit is as new as another pathway
            folds.append(hold_out(labels, shifts.index[shifts["hit"]]))
        trainings = [np.ones(len(labels), bool), *(fold.training for fold in folds)]
        if n_to_choose:
            choices = _choose_predictors(genes, candidates, n_to_choose, trainings)
        else:
            choices = [named] * len(trainings)

        needed = list(dict.fromkeys(gene for choice in choices for gene in choice))
        [x] = scaling.read(rows, [Submatrix(rows, opened.find_columns(needed))]).parts

    def cells_with(choice: list[Gene]) -> LabelledCells:
        values = np.column_stack([x[:, [needed.index(gene) for gene in choice]], y])
        return LabelledCells.from_values(values, codes, labels, [gene.id for gene in choice])

    chosen = choices[0]
    cells = cells_with(chosen)
    if response.is_score:
        _refuse_reproduced(cells, response, chosen)
    if "checks" in screen.history:
        warn_of_checks(screen.history["checks"])
    tests = zip(folds, map(cells_with, choices[1:]), strict=True)
    errors = compute_held_out_errors(islice(tests, n_folds), base, seed)
    errors_without_hits = compute_held_out_errors(tests, base, seed)
    predictor = Predictor.fit(cells, base, seed)
    scale_check = ScaleCheck.from_training(genes, candidates.x, chosen, cells, read.response_zeros)
    is_cut = not named and len(opened.genes.ids) < len(opened.measured.ids)
    recorded = {"seed": seed, "bound_level": call.config.bound_level}
    return Model(
        response=response.name,
        is_score=response.is_score,
        genes=chosen,
        predictor=predictor,
        normalisation=normalisation,
        validation=tabulate_validation(errors, call.config.bound_level),
        trained_on=list(cells.labels["name"][cells.own_labels]),
        n_cells=len(cells.values),
        simulated=screen.simulated,
        settings={"dataset": call.name, **call.dataset.part(Preprocessing).changed(), **recorded},
        version=VERSION,
        signature=response.genes if len(response.genes) > 1 else (),
        hits=tabulate_hits(errors, errors_without_hits),
        effect_intervals=bootstrap_effects(cells, int(predictor.span.rank), seed),
        scale_check=scale_check,
        kept_candidates=len(genes) if is_cut else None,
    )


def _to_name_list(given: Any, name: str) -> list[str]:
    """Return an argument that is one name, several or None as a list. Errors call it `name`."""
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    names = sorted(given, key=str) if isinstance(given, set) else given
    if np.ndim(names) != 1 or not all(isinstance(item, str) for item in names):
        raise InputError(f"{argument(name)} must be a name or a list of genes, not {given!r}.")
    return [str(item) for item in names]


def _check_arguments(targets: list[str], predictors: Any, base: Any) -> None:
    """Refuse an empty target, an invalid count or list of predictors, or a `base` without `fit`."""
    if not targets:
        raise InputError(f"{argument('target')} must name a gene, several, or a column of obs.")
    listed = np.ndim(predictors) == 1 and all(isinstance(name, str) for name in predictors)
    count = len(predictors) if listed else predictors
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or count not in range(1, MAX_PREDICTORS + 1)
    ):
        raise InputError(
            f"{argument('predictors')} must be a number from 1 to {MAX_PREDICTORS}, or a list of "
            f"at most {MAX_PREDICTORS} genes, not {predictors!r}."
        )
    if base is not None and (isinstance(base, type) or not hasattr(base, "fit")):
        raise InputError("base must be a scikit-learn regressor, such as `Ridge()`.")


def _require_exclude(response: Response, exclude: list[str] | None) -> None:
    """Refuse to choose predictors for a column of `obs` until the user says which genes made it.

    The Lasso would choose those very genes, and the errors would then be far too small.
    """
    if not response.is_score or response.excluded or exclude == []:
        return
    nothing = argument("exclude", "" if IN_SHELL.get() else [])
    signature = argument("target", "A,B,C" if IN_SHELL.get() else ["A", "B", "C"])
    none_measured = f" None of the genes in {argument('exclude')} is measured." if exclude else ""
    raise InputError(
        f"{response.name.symbol} is a column of obs. If it was computed from genes, for example by "
        "`score_genes`, those genes would be chosen as its predictors, and the errors would be "
        f"far too small.{none_measured} The safest way is to predict the mean of those genes, "
        f"called a signature: {signature}. To keep the column, name its genes in "
        f"{argument('exclude')}. If no measured gene went into it, say so with {nothing}."
    )


def _preprocess(
    call: LibraryCall, opened: OpenedCells, request: PreprocessingRequest
) -> tuple[Screen, Array]:
    """Return the checked and filtered cells as a screen without values, and their source rows."""
    if ready := call.get_ready_screen():
        return ready, np.arange(len(ready.codes))
    # A study needs a measured gene with `min_cells` perturbed cells. A model needs none.
    settings = request.settings.model_copy(update={"min_cells": 0})
    request = replace(request, settings=settings, stores_values=False)
    cells = preprocess_source(opened.read_labels(settings, warns_of_guess=True), request)
    return Screen.from_store(from_anndata(cells)), cells.obs["source_row"].to_numpy()


def _find_named_predictors(opened: OpenedCells, names: Any, response: Response) -> list[Gene]:
    """Return the genes that are named as predictors. Refuse the response and excluded genes."""
    genes = opened.find_genes(list(names), "predictors")
    reasons = [
        f"{gene.symbol} is in {argument('target' if gene in response.genes else 'exclude')}"
        for gene in genes
        if gene in response.excluded
    ]
    if reasons:
        raise InputError(
            f"{listing(reasons, MAX_PREDICTORS)}, and such a gene cannot be a predictor. Name only "
            f"other genes in {argument('predictors')}."
        )
    return genes


def _read_candidates(
    scaling: Scaling, response: Response, rows: Array, codes: Array
) -> tuple[list[Gene], Candidates, ScaledValues]:
    """Return the genes that may be predictors, and their values in as many cells as memory allows.

    The third result is the whole pass over the matrix, which also has the response in every row.
    """
    opened = scaling.opened
    genes = list(opened.genes)
    has_own_name = np.array([len(gene.columns(opened.genes)) == 1 for gene in genes])
    columns = np.flatnonzero(has_own_name & ~np.array(mask_genes(response.excluded, opened.genes)))
    if not len(columns):
        _refuse_lack_of_genes()
    step = 1 + len(rows) * len(genes) // MAX_CANDIDATE_VALUES
    controls = np.flatnonzero(codes == 0)
    control_step = np.clip(len(controls) // (10 * MIN_CONTROLS), 1, step)
    sample = np.union1d(controls[::control_step], np.flatnonzero(codes)[::step])
    wide = Submatrix(rows[sample], columns, np.float32)
    read = scaling.read(rows, [wide], response.find_columns(opened))
    [x] = read.parts
    y = response.read_values(opened, rows, read.response)[sample]
    codes = codes[sample]
    if not (known := ~np.isnan(x[:, 0] + y)).all():
        x, y, codes = x[known], y[known], codes[known]
    if (codes == 0).sum() < MIN_CONTROLS or np.ptp(y[codes == 0]) == 0:
        raise InputError(
            f"{response.name.symbol} is constant in the controls, or fewer than {MIN_CONTROLS} of "
            f"them have a value. Choose another {argument('target')}."
        )
    return [genes[column] for column in columns], Candidates(x, y, codes), read


def _choose_predictors(
    genes: list[Gene], candidates: Candidates, count: int, trainings: list[Array]
) -> list[list[Gene]]:
    """Return a list of `count` predictors for each training set, or raise if too few genes vary.

    Each of `trainings` is the mask of the labels whose cells the Lasso may see.
    """
    if not len(candidates.usable):
        _refuse_lack_of_genes()
    if len(candidates.usable) < count:
        raise InputError(
            f"Only {len(candidates.usable)} other genes vary in the controls "
            f"({listing(genes[c].symbol for c in candidates.usable)}). "
            f"Set {argument('predictors')} to at most {len(candidates.usable)}."
        )
    return [[genes[c] for c in candidates.choose(count, labels)] for labels in trainings]


def _refuse_lack_of_genes() -> NoReturn:
    """Raise the error for data in which no gene can be a predictor."""
    raise InputError(
        "No gene that varies in the controls is left to predict from. Give data with more genes, "
        f"or name fewer in {argument('target')} or {argument('exclude')}."
    )


def _refuse_reproduced(cells: LabelledCells, response: Response, predictors: list[Gene]) -> None:
    """Raise if a linear fit on the predictors explains nearly all of the response's variance.

    A column of `obs` that they reproduce so well must have been computed from them.
    """
    x, y = cells.values[:, :-1], cells.values[:, -1]
    fitted = Linear.fit(cells.values)
    freedom = len(y) - len(predictors) - 1
    unexplained = ((y - fitted.predict(x)) ** 2).sum()
    if unexplained < (1 - MAX_EXPLAINED_VARIANCE) * y.var() * freedom:
        weightiest = np.argsort(-abs(fitted.coef) * x.std(axis=0))
        raise InputError(
            f"The predictors explain over {100 * MAX_EXPLAINED_VARIANCE:g} % of the variance of "
            f"{response.name.symbol}, so it seems to have been computed from them. The largest "
            f"weights are on {listing((predictors[i].symbol for i in weightiest), 5)}. Name all "
            f"genes that went into it in {argument('exclude')}, and none of them in "
            f"{argument('predictors')}."
        )

"""The methods in words: a line for each, and a paragraph for a paper with its references."""

from typing import Any

from ..analyses.shared.metadata import StudyMetadata
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.words import SCALE_TITLES, join_names
from ..analyses.tasks import find_large_targets, find_leaks_without_totals
from ..methods.registry import AUTO, METHODS, ConfiguredMethod
from ..screens.normalise import LARGE_SHARE, LEAKING_CORRELATION
from ..settings.methods import get_default_method

SPAN_PHRASES = {"mean": "mean shifts", "second_moment": "second moments"}
COVARIATE_PHRASES = {"batch": "batch", "depth": "log total count"}
AUTO_PHRASES = {
    "gamma": "gamma as the strength of the largest training shift, assuming that a new shift is no "
    "larger",
    "c_ker": "c_ker from the identified coefficients, assuming that unseen effects are as large as "
    "seen ones",
    "carry_over": "carry_over as the causal share of the associations along the training shifts, "
    "assuming the same share in other directions",
}
SELECTION_SENTENCES = {
    "fixed": "",
    "training": " In each draw, settings were then chosen from grids by five-fold "
    "cross-validation on its training cells.",
    "cross_target": " Each gene's settings were then chosen from grids, by the errors under the "
    "other genes' test shifts.",
    "oracle": " Settings were then chosen from grids on the test shifts, which is optimistic.",
}
METHOD_LINES = {
    "mean": "Ignores the predictors, and always predicts the gene's mean in the control cells.",
    "ols": "Ordinary least squares: linear regression on all training cells together.",
    "ridge": "Linear regression whose coefficients are shrunk towards zero.",
    "anchor": "Anchor regression: linear regression that takes extra care not to predict too high "
    "or too low on average under any training perturbation.",
    "drig": "Like anchor regression, but it also guards against perturbations that change how "
    "much the predictors vary.",
    "icp": "Invariant causal prediction: uses a predictor only if the training perturbations give "
    "evidence that it is a cause of the gene.",
    "rob_id": "Where training cannot tell how strongly a predictor affects the gene, it chooses "
    "the coefficients whose largest possible error is smallest.",
    "rob_id_auto": "Rob-ID that takes new shifts and effects to be as large as in training.",
    "rob_id_gate": "Predicts as OLS does in cells that look normal. Where a predictor looks "
    "perturbed, it trusts that predictor only as far as the training perturbations justify.",
    "rob_id_gene": "Rob-ID that is told which predictor the test perturbs.",
    "rob_id_adapt": "Rob-ID that sees the test cells' predictors, but never their predicted gene.",
    "group_dro": "Linear regression that minimises the error in the worst training environment.",
    "vrex": "Linear regression with a penalty on differences between the environments' errors.",
    "irm": "Linear regression with a penalty unless its scale is best in every environment.",
    "boosting": "Gradient-boosted trees on all training cells together.",
}


def explain_method(method: ConfiguredMethod, metadata: StudyMetadata) -> str:
    """Return one line on what a method does. It ends on the settings, unless they are the usual."""
    if method.method:
        line = METHOD_LINES.get(method.method, f"{METHODS[method.method].label}.")
    else:
        code = metadata.source.get("code", {}).get(method.name, {})
        source = code.get("class") or code.get("file")
        line = f"Your own method{f', {source}' if source else ''}."
    is_usual = method.name == method.method and method.fixed == get_default_method(method).fixed
    return line if is_usual or not method.fixed else f"{line} With {method.describe(method.fixed)}."


def write_methods_paragraph(results: ResultTables) -> str:
    """Return a paragraph for a paper's methods section that describes this very study."""
    metadata = results.about
    settings = results.about.settings
    if settings.training_cells == "all":
        cells = "all cells"
        repeats = ""
    else:
        cells = f"{settings.training_cells} random cells"
        repeats = f", in {settings.repeats} draws (seed {settings.seed})"
    source = {
        "each": "of one predictor's perturbation at a time",
        "predictors": "of each predictor's perturbation",
    }.get(str(settings.train_on), f"of each of the perturbations {join_names(settings.train_on)}")
    covariates = join_names([COVARIATE_PHRASES[name] for name in settings.adjust])
    adjusted = covariates and f", less their least-squares fit on {covariates} in the controls"
    methods = join_names([_describe_method(method, metadata) for method in metadata.methods])
    version = metadata.source.get("version")
    made_by = f" We used robid {version}." if version else ""
    widened = ""
    if correlation := metadata.target_correlation:
        widened = f", widened for a correlation of {correlation:g} between genes,"
    weights = "by their cells" if settings.weights == "cells" else "equally"
    return (
        f"{_describe_preprocessing(results)} Genes were analysed on the "
        f"{SCALE_TITLES[settings.scale]} scale{adjusted}. Each of "
        f"{len(results.table('tasks'))} genes was predicted from {settings.predictors} "
        "others, chosen by a cross-validated Lasso on the controls."
        f"{_describe_leak_correction(results)}{_describe_planting(metadata)} Methods were "
        f"trained on all controls and {cells} {source}{repeats}, with environments weighted "
        f"{weights}, and were "
        "tested on the remaining cells of every perturbation that does not aim at the "
        "predicted gene. A perturbation counted as a shift if Hotelling's test rejected at "
        f"{settings.shift_alpha:g}, and as identifiable if it was trained on or at least "
        f"{100 * settings.overlap_threshold:g}% of its squared mean shift lay in the span of the "
        f"training perturbations' {SPAN_PHRASES[settings.span]} (found at level "
        f"{settings.span_alpha:g}), following Kostin, Gnecco and Yang (2024). We compared "
        f"{methods}.{_describe_auto(metadata)}{SELECTION_SENTENCES[settings.selection]} "
        "Errors were averaged within and then over genes, and compared as geometric means of "
        f"their ratios, with 95% t intervals{widened} and no correction for multiplicity. "
        "Bounds were "
        f"calibrated at level {settings.bound_level:g} by split conformal prediction over "
        f"perturbations, at the fixed settings.{made_by}"
    )


def _describe_auto(metadata: StudyMetadata) -> str:
    """Return the sentence on the built-in methods' settings that are `auto`, if there are any."""
    settings = [setting for m in metadata.methods if m.method for setting in m.settings]
    used = [
        text for name, text in AUTO_PHRASES.items() if any(s.get(name) == AUTO for s in settings)
    ]
    if not used:
        return ""
    rules = "; ".join(used)
    return f" Settings given as auto were estimated in each draw, by rules of robid's own: {rules}."


def _describe_planting(metadata: StudyMetadata) -> str:
    """Return the sentence on the effects that were planted in the main study, if any were."""
    if not (size := metadata.settings.planted_effect):
        return ""
    return (
        " Causal effects were then planted: to the predicted gene in every cell we added each "
        "predictor, "
        f"with a random sign and a coefficient of {size:g} in the controls' standard deviations."
    )


def _describe_leak_correction(results: ResultTables) -> str:
    """Return the sentence on targets that would show in their predictors, if there are any."""
    if leaking := len(find_leaks_without_totals(results)):
        return (
            f" With the logs undone, for each gene that had over {LARGE_SHARE:.0%} of the "
            f"controls' values and a correlation below {LEAKING_CORRELATION:g} with the sum of all "
            f"other genes ({leaking} in all), the other genes were scaled by that sum."
        )
    if not (large := len(find_large_targets(results))):
        return ""
    return (
        f" For each gene with over {LARGE_SHARE:.0%} of the controls' counts ({large} in all), "
        "the other genes were scaled by totals without it."
    )


def _describe_preprocessing(results: ResultTables) -> str:
    """Return sentences on the screen's size, and on how its cells were filtered and normalised."""
    metadata = results.about
    steps = results.table_or_empty("preprocessing")
    given: dict[str, Any] = metadata.source.get("dataset", {})
    options = given.get("preprocessing", {})
    size = ""
    if len(steps):
        last = steps.iloc[-1]
        size = f" ({last['cells']:,} cells, {last['perturbations']:,} perturbations)"
    screen = "simulated screen" if metadata.simulated else "screen"
    text = f"We analysed the {screen} {metadata.dataset}{size}."
    for column, values in options.get("subset", {}).items():
        text += f" Only cells with {column} {' or '.join(values)} were used."
    if split_by := options.get("split_by"):
        text += f" Each perturbation gave one environment for each {join_names(split_by)}."
    if given.get("sheet"):
        text += " Only the strong perturbations of Table S2 of Replogle et al. (2022) were kept."
    if "knockdown_percentile" in options:
        text += (
            " Perturbed cells were kept if their gene's value was at most percentile "
            f"{options['knockdown_percentile']:g} of the controls."
        )
    if options.get("restore_zeros"):
        text += " Each gene's most frequent value, which appears to stand for zero, was set to 0."
    if "not empty" in results.list_column("preprocessing", "step"):
        text += " Counts were scaled to the median total and transformed by log1p."
    return text


def _describe_method(method: ConfiguredMethod, metadata: StudyMetadata) -> str:
    """Return a method's name, followed in brackets by whichever of these apply.

    They are the built-in method or class behind it, its fixed settings, that robid added it, and
    that it knows the test shift.
    """
    code = metadata.source.get("code", {}).get(method.name, {})
    details = [code.get("class", ""), method.describe(method.fixed)]
    if method.description.addition:
        details.append("an addition of robid")
    if method.informed:
        details.append("with knowledge of the test shift")
    name = method.prose_without_star
    if method.method and method.name != method.method:
        details.insert(0, METHODS[method.method].label)
    return f"{name} ({'; '.join(filter(None, details))})" if any(details) else name


def list_references(metadata: StudyMetadata) -> list[str]:
    """Return the citations of the data, of Rob-ID and of the methods used, each once."""
    used = [METHODS["rob_id"], *(method.description for method in metadata.methods)]
    sources = [description.source for description in used]
    return list(dict.fromkeys(filter(None, [*metadata.source.get("citation", ()), *sources])))

"""The figures by file name, with the title and the caption that the page gives each."""

FIGURES = {
    "ranks": (
        "Ranks by regime",
        "Methods are ranked within each test shift, and ranks are averaged within a target and "
        "then over targets. Bars are 95 % t intervals over targets. A predictor shift knocks down "
        "one of the task's predictors. An other shift knocks down any other gene, and may move "
        "the target directly, which the model excludes.",
    ),
    "curves": (
        "Error against shift strength",
        "Predictor shifts, mixed so that the stated share is non-identifiable. Strength s keeps "
        "the share s of a perturbation's test cells that lie closest to the control mean on the "
        "perturbed gene: it is a quantile of cells, not a dose. The bars on the right are 95 % t "
        "intervals over targets at the largest strength, cut at the top of the panel. They are "
        "wide because targets differ in scale; the verdicts compare within targets.",
    ),
    "targets": (
        "Target by target",
        "Each point is one target's error divided by the control mean's. Black bars are medians.",
    ),
    "error_by_overlap": (
        "Error against overlap",
        "Shifts in bins of their overlap with the training span, without those of the regimes "
        "no_shift and no_span. Each target's error is divided by the control mean's on the same "
        "shifts. Bars are 95 % t intervals over the targets that reach the bin. A bin that "
        "fewer than three of them reach is left out.",
    ),
    "overlaps": (
        "Distribution of overlaps",
        "The share of a test shift's squared length that lies in the training span, over all "
        "draws. Shifts from the threshold upwards are identifiable.",
    ),
    "ranks_informed": (
        "Ranks with extra knowledge",
        "Methods marked † use information that no other method has: the perturbed gene, or the "
        "test cells' predictors. They are ranked only here, at the fixed settings.",
    ),
    "paths": (
        "Each method's grid of settings",
        "The mean error of every setting under the two regimes, over the targets that have both. "
        "The large marker is the fixed setting. Lower left is better.",
    ),
    "coverage": (
        "Training on more perturbations",
        "Each draw trains on k of the predictors' perturbations, at the fixed settings. Errors "
        "are over all regimes, relative to the control mean, with 95 % t intervals over targets. "
        "The share of identifiable shifts is among those that shifted at all.",
    ),
    "sensitivity": (
        "Sensitivity of the ranking",
        "Mean rank at the fixed settings when one choice of the protocol changes. The other "
        "scales keep each gene's spread in the controls, and the predictors stay the same. "
        "DRIG's ranks include its indefinite fits, whose share is in sensitivity.tsv.",
    ),
}
THEORY_FIGURES = ("strength", "interval", "abstention", "sample_size")

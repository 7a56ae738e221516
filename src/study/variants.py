"""The designs under which a study runs: the main one, and those of its side studies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..settings.study import Design, SideStudies
from .cells import Covariates

MAIN = "main"  # the name of the main design's variant
COVERAGE = "perturbations"  # the factor that the coverage study varies
PLANTED = "planted_effect"  # the factor that the study of planted effects varies


@dataclass(frozen=True)
class DesignVariant:
    """The main design with one `factor` set to `level`. Variants of one `name` are the same.

    In the coverage study each draw trains on `level` perturbations, and the design's `predictors`
    is an upper limit.
    """

    design: Design
    name: str = MAIN
    factor: str = ""
    level: str | float = ""

    @property
    def study(self) -> str:
        """The side study that it belongs to, by its key in the config, or else "main"."""
        return {"": MAIN, COVERAGE: "coverage", PLANTED: "planted"}.get(self.factor, "sensitivity")

    @property
    def perturbations(self) -> int:
        """How many perturbations a draw of the coverage study trains on, and else 0."""
        return int(self.level) if self.factor == COVERAGE else 0


def side_variants(
    main: Design, studies: SideStudies, covariates: Covariates
) -> list[DesignVariant]:
    """Return the designs of the sensitivity study, the coverage study and the planted effects."""
    variants = []
    for factor, levels in sorted(studies.sensitivity or ()):
        if factor == "adjust" and levels:  # only where the screen has something to adjust for
            levels = [level for level in levels if not covariates.lacks(level)]
            if not any(levels):
                continue
        for value in levels or ():
            design = main.model_copy(update={factor: value})
            level = adjustment_name(value) if factor == "adjust" else value
            name = MAIN if design == main else f"{factor}={level}"
            variants.append(DesignVariant(design, name, factor, level))
    if coverage := studies.coverage:
        design = main.model_copy(update=coverage.model_dump(include={"predictors", "repeats"}))
        variants += [
            DesignVariant(design, f"k={k}", COVERAGE, k) for k in sorted(coverage.perturbations)
        ]
    for size in sorted(studies.planted.sizes) if studies.planted else ():
        design = main.model_copy(update={PLANTED: size})
        variants.append(DesignVariant(design, f"{PLANTED}={size}", PLANTED, size))
    return variants


def distinct_variants(variants: Iterable[DesignVariant]) -> list[DesignVariant]:
    """Return the variants without repeats: of several that share a name, only the last."""
    return list({variant.name: variant for variant in variants}.values())


def adjustment_name(adjust: Sequence[str]) -> str:
    """Return the name by which tables show an `adjust` setting, such as "batch+depth" or "none"."""
    return "+".join(adjust) or "none"

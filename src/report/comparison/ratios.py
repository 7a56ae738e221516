"""Each method's error over that of one method: for each study, and pooled over screens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...analyses.claims import MIN_TARGETS
from ...analyses.shared.measurements import rows_where
from ...analyses.shared.metadata import StudyMetadata
from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.words import join_names
from ...errors import InputError
from ...study.evaluated_task import INFORMED
from ...study.split import MAIN_ROWS
from ...study.statistics import EXACT, Estimate

POOLED, SIMULATED = "pooled", "simulated"
OK, NO_SHIFTS = "ok", "no shifts"
MIN_SCREENS = 3  # with fewer, no interval over screens is given


@dataclass(frozen=True)
class PairedErrors:
    """One method's errors in one study, kind and regime, compared with those of the focus method.

    `mse` is its mean error. `mean` and `worst` estimate the log ratios of its mean and worst-case
    errors to the focus's. `status` is what a table shows in place of a blank ratio, and `note`
    explains it. `screen` is the name under which the study is pooled.
    """

    study: StudyMetadata
    screen: str
    mse: float
    mean: Estimate
    worst: Estimate
    status: str
    note: str


def tabulate_ratios(
    studies: Sequence[ResultTables],
    rules: Sequence[str],
    methods: Sequence[str],
    focus: str,
    screens: Sequence[str] = (),
) -> pd.DataFrame:
    """Return `ratios.tsv`: each method's error over that of `focus`, by study and pooled.

    Studies with the same tag and `planted_effect` are pooled, and `note` explains every blank and
    every gap in a pool. A method with extra knowledge is always at its fixed settings.
    `rules` has each study's selection rule, and `screens` the name of its screen. By default each
    dataset is a screen of its own.
    """
    screens = screens or [study.about.dataset for study in studies]
    rows = []
    pools: dict[tuple[object, ...], list[PairedErrors]] = {}
    for study, rule, screen in zip(studies, rules, screens, strict=True):
        about = study.about
        errors = read_target_errors(study, rule)
        for kind, regime in MAIN_ROWS:
            targets = rows_where(errors, kind=kind, regime=regime)
            for method in methods:
                paired = _pair_with_focus(about, screen, targets, method, focus)
                key = (about.tag, kind, regime, method, rule, about.settings.planted_effect)
                place = _make_key_columns(about.dataset, about.folder, *key)
                rows.append(place | _make_study_row(paired))
                pools.setdefault(key, []).append(paired)
    _require_one_rule(studies, rules)
    for (tag, *rest), members in pools.items():
        place = _make_key_columns(POOLED, f"all.{tag}" if tag else "all", tag, *rest)
        rows.append(place | _pool_studies(members))
    return pd.DataFrame(rows).assign(versus=focus)


def read_target_errors(study: ResultTables, rule: str) -> pd.DataFrame:
    """Return the rows of `targets.tsv` under a selection rule, and the informed methods' rows."""
    informed = study.table("targets", selection=INFORMED)
    names = [method.name for method in study.about.methods if method.informed]
    return pd.concat(
        [study.table("targets", selection=rule), informed[informed["method"].isin(names)]]
    )


def _require_one_rule(studies: Sequence[ResultTables], rules: Sequence[str]) -> None:
    """Raise an InputError if studies with the same tag, which are pooled, differ in their rule."""
    for tag in {study.about.tag for study in studies}:
        used = {rule for study, rule in zip(studies, rules, strict=True) if study.about.tag == tag}
        if len(used) > 1:
            raise InputError(
                f"Studies under {join_names(sorted(used))} settings cannot be pooled. "
                "Pass one rule that they all have, such as `selection='fixed'`, or run them again "
                "with a different `tag` for each rule."
            )


def _make_key_columns(*values: object) -> dict[str, object]:
    """Return the values by the names of the first columns of `ratios.tsv`, in their order."""
    columns = ("dataset", "panel", "tag", "kind", "regime", "method", "selection", "planted_effect")
    return dict(zip(columns, values, strict=True))


def _pair_with_focus(
    study: StudyMetadata, screen: str, targets: pd.DataFrame, method: str, focus: str
) -> PairedErrors:
    """Compare a method's errors with those of `focus`, target by target, within one study.

    `targets` has the rows of `targets.tsv` for one selection rule, kind and regime.
    """
    ours = rows_where(targets, method=method).set_index("target")
    theirs = rows_where(targets, method=focus).set_index("target").reindex(ours.index)
    mean = Estimate.paired(ours["mse"], theirs["mse"])
    worst = Estimate.paired(ours["worst_mse"], theirs["worst_mse"])
    run = [configured.name for configured in study.methods]
    if absent := [name for name in (method, focus) if name not in run]:
        status = "not run"
        note = f"{absent[0]} was not run"
    elif targets.empty:
        status = note = NO_SHIFTS
    elif not mean.n:
        status = "unranked"
        note = f"{focus if len(ours) else method} is unranked"
    else:
        status = OK
        gaps = {"one target, so no interval": mean.n == 1, "no worst case": not worst.n}
        note = "; ".join(gap for gap, applies in gaps.items() if applies)
    return PairedErrors(study, screen, ours["mse"].mean(), mean, worst, status, note)


def _make_study_row(paired: PairedErrors) -> dict[str, object]:
    """Return the values of the row of `ratios.tsv` for one method in one study."""
    return {
        "mse": paired.mse,
        **paired.mean.as_ratio(),
        **paired.worst.as_ratio("worst_ratio"),
        "n_targets": paired.mean.n,
        "n_screens": int(paired.mean.n > 0),
        "note": paired.note,
        "data": SIMULATED if paired.study.simulated else "",
        "status": paired.status,
        "screen": paired.screen,
    }


def _pool_studies(members: Sequence[PairedErrors]) -> dict[str, object]:
    """Return the values of the row of `ratios.tsv` that pools one method over several studies.

    The studies of a screen are averaged first, and then all screens weigh the same. A study with
    fewer than `MIN_TARGETS` targets is left out, and named in the note.
    """
    notes = []
    by_screen: dict[str, list[PairedErrors]] = {}
    for paired in members:
        name = f"{paired.study.dataset}, {paired.study.folder}"
        if paired.mean.n < MIN_TARGETS:
            reason = f"fewer than {MIN_TARGETS} targets" if paired.mean.n else paired.note
            notes.append(f"without {name} ({reason})")
            continue
        by_screen.setdefault(paired.screen, []).append(paired)
        if paired.worst.n < MIN_TARGETS:
            notes.append(f"the worst case is without {name}")
    means = [[paired.mean for paired in panels] for panels in by_screen.values()]
    worst = [[p.worst for p in panels if p.worst.n >= MIN_TARGETS] for panels in by_screen.values()]
    screens = [Estimate.of_dependent(panels) for panels in means]
    over_screens = Estimate.of(np.array([screen.mean for screen in screens])).as_ratio()
    enough = len(screens) >= MIN_SCREENS
    if screens and not enough:
        notes.append(f"an interval over screens needs {MIN_SCREENS}")
    logs = [np.log([max(p.mse, EXACT) for p in panels]).mean() for panels in by_screen.values()]
    return {
        "mse": np.exp(np.mean(logs)) if screens else np.nan,
        **_combine_screens(means).as_ratio(),
        **_combine_screens(worst).as_ratio("worst_ratio"),
        "n_targets": sum(map(_count_targets, by_screen.values())),
        "n_screens": len(screens),
        "note": "; ".join(notes),
        "data": SIMULATED if any(paired.study.simulated for paired in members) else "",
        "status": OK if screens else "none",
        "screen": "",
        "screens_better": sum(screen.side < 0 for screen in screens),
        "screens_worse": sum(screen.side > 0 for screen in screens),
        "over_screens_low": over_screens["ratio_low"] if enough else np.nan,
        "over_screens_high": over_screens["ratio_high"] if enough else np.nan,
    }


def _count_targets(panels: Sequence[PairedErrors]) -> int:
    """Return the number of targets in one screen's panels. A panel that came twice counts once."""
    by_size = sorted(panels, key=lambda paired: paired.mean.n)
    return sum({paired.study.panel: paired.mean.n for paired in by_size}.values())


def _combine_screens(screens: Sequence[Sequence[Estimate]]) -> Estimate:
    """Return the mean log ratio over these screens, from the estimates of each screen's panels.

    Its interval holds for just these screens.
    """
    return Estimate.of_independent([Estimate.of_dependent(panels) for panels in screens if panels])


def with_titles(ratios: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a column `study`: a short name for each study and each pool."""
    panels = ratios.groupby("dataset")["panel"].transform("nunique")
    title = ratios["dataset"].where(panels == 1, ratios["dataset"] + ", " + ratios["panel"])
    title = title.where(ratios["data"] != SIMULATED, title + " (simulated)")
    planted = ratios["planted_effect"].map(" (planted effects of {:g})".format)
    return ratios.assign(study=title.where(ratios["planted_effect"] == 0, title + planted))

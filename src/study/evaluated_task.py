"""An experiment with its fits, regimes and chosen settings. The analyses measure one at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..methods.fit import Status
from ..methods.registry import ConfiguredMethod
from ..settings.study import StudySettings
from ..shifts.linalg import Array
from .experiment import Experiment
from .fitting import Fits
from .selection import Choice, Scores
from .split import GROUPS, Split
from .statistics import rank_errors

# Used like a selection rule: the fixed settings, with the methods that have extra knowledge added.
INFORMED = "informed"


@dataclass(frozen=True)
class MethodErrors:
    """The test `errors` and the fits' `status`, both (M, D, E), of the methods in `names`."""

    names: list[str]
    errors: Array
    status: Array

    @cached_property
    def ranks(self) -> Array:
        """Each method's rank (M, D, E) under each draw and shift, from 1."""
        return rank_errors(self.errors)

    def has(self, status: Status) -> Array:
        """Return the mask (M, D, E) of the fits that have this status."""
        return np.asarray(self.status == status.value)  # NumPy would widen an enum to 64 bits


@dataclass(frozen=True)
class EvaluatedTask:
    """One experiment with everything that the analyses need to measure it.

    `fits` and `choices` are by the method's name. A side study has only fixed settings, and so no
    `scores`.
    """

    experiment: Experiment
    split: Split
    fits: Mapping[str, Fits]
    methods: Sequence[ConfiguredMethod]
    study: StudySettings
    choices: Mapping[str, Choice]
    scores: Scores | None = None
    _outcomes: dict[str, MethodErrors] = field(default_factory=dict)

    @property
    def usable_informed(self) -> list[str]:
        """The names of the methods with extra knowledge that have failed on no target."""
        return [m.name for m in self.methods if m.informed and self.choices[m.name].usable[0]]

    def settings(self, rule: str) -> dict[str, Array]:
        """Return, by method, the number of the setting that a rule chose for each group (G).

        Methods that are not ranked under this rule are left out.
        """
        if rule == INFORMED:
            informed = (name for name in self.usable_informed if self.fits[name].complete[0])
            return self.settings("fixed") | dict.fromkeys(informed, np.zeros(len(GROUPS), int))
        choices = self.choices.items()
        return {name: choice.setting[rule] for name, choice in choices if rule in choice.setting}

    def outcome(self, rule: str) -> MethodErrors:
        """Return the methods' errors under each shift, at the settings that a selection rule chose.

        Each shift gets the setting that was chosen for its group.
        """
        if rule not in self._outcomes:
            settings = self.settings(rule)
            group = self.split.group
            errors = np.empty((len(settings), *group.shape))
            status = np.empty(errors.shape, np.int8)
            fixed = list(self.settings("fixed"))
            for m, (name, by_group) in enumerate(settings.items()):
                if rule != "fixed" and name in fixed and not by_group.any():  # the same errors
                    known = self.outcome("fixed")
                    place = fixed.index(name)
                    errors[m], status[m] = known.errors[place], known.status[place]
                    continue
                fits = self.fits[name]
                shifts = self.experiment.shifts
                for i, setting in enumerate(sorted(set(by_group.tolist()))):
                    # The first setting fills every shift, and later ones overwrite their groups.
                    chosen = np.append(by_group == setting, False)  # the last group is UNTESTED
                    where = True if i == 0 else chosen.take(group)
                    np.copyto(errors[m], fits.shift_errors(setting, shifts), where=where)
                    np.copyto(status[m], fits.shift_status(setting), where=where)
            self._outcomes[rule] = MethodErrors(list(settings), errors, status)
        return self._outcomes[rule]

    @cached_property
    def control_mean_errors(self) -> Array:
        """The errors (D, E) of predicting the control mean."""
        cells = self.experiment.shifts.cells
        return cells.by_draw(cells.whole.second[:, -1, -1], cells.rest.second[:, -1, -1])

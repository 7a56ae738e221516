"""The list of built-in methods, and `ConfiguredMethod`: a method with one study's settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import product
from math import inf
from typing import Any, Final, Literal

AUTO: Final = "auto"  # in place of a setting's number: estimate it from the training data


@dataclass(frozen=True)
class Setting:
    """A built-in method's numeric parameter, which may range from `least` to `most`.

    `default` is its fixed value and `grid` the values to select from, unless a config gives others.
    With `auto`, it may also be `AUTO`. An `optional` setting is off at 0 or None. If it is off by
    default and a config leaves it so, it appears neither in the method's settings nor in tables.
    """

    default: float | Literal["auto"] | None
    grid: tuple[float, ...] = ()
    least: float = 0
    most: float = inf
    auto: bool = False
    optional: bool = False


@dataclass(frozen=True)
class MethodDescription:
    """A built-in method. Its function `fit` is in the module of its name in `robid.methods`.

    `fit(training, **settings)` takes a batch of training draws. A setting may be an array that
    broadcasts against the batch and the others, which fits a whole grid in one call. `AUTO` is
    passed as it is, and never within an array.

    Attributes
    ----------
    label, prose
        Its name in a table, and within a sentence if that differs.
    look
        Its colour, marker and dash in figures.
    knows
        What `fit` is told about a test shift, as its second argument: "nothing", the mask of the
        perturbed predictors ("gene"), or the moments of the test cells' X ("test_x").
    takes
        What it is scored on. On "moments", `fit` returns a `Fit` with coefficients. On "cells", it
        gets one task's draws at one setting, and returns something whose `predict(x)` gives each
        draw's predictions (draws, rows). As a "regressor" it has a `make_regressor` in place of
        `fit`, as a user's may. The last two are slow, and left out of the side studies.
    by_default
        Whether it runs unasked. If not, a user's own method may have its name.
    addition
        Whether it is this project's own, which a report then says.
    source
        The paper that a report cites for it.
    """

    label: str
    prose: str = ""
    look: tuple[str, str, str] | None = None
    settings: Mapping[str, Setting] = field(default_factory=dict)
    knows: Literal["nothing", "gene", "test_x"] = "nothing"
    takes: Literal["moments", "cells", "regressor"] = "moments"
    by_default: bool = True
    addition: bool = False
    source: str = ""

    @property
    def function(self) -> str:
        """The name of the function in its module."""
        return "make_regressor" if self.takes == "regressor" else "fit"

    def __getitem__(self, setting: str) -> Any:
        """Return the default of the setting with this name: a float, `AUTO` or None."""
        default = self.settings[setting].default
        return float(default) if isinstance(default, int) else default


# The built-in methods, in the order in which tables list them. Every start of Snakemake reads them,
# so this module must not import NumPy.
METHODS = {
    "mean": MethodDescription("Control mean", "the control mean", look=("#000000", "X", ":")),
    "ols": MethodDescription("OLS", look=("#0072B2", "s", "-")),
    "ridge": MethodDescription(
        "Ridge",
        "ridge regression",
        look=("#56B4E9", "v", "--"),
        settings={
            "penalty": Setting(1, (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, inf))
        },
    ),
    "anchor": MethodDescription(
        "Anchor",
        "anchor regression",
        look=("#009E73", "^", "-"),
        settings={
            "gamma": Setting(50, (0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000, inf)),
            "penalty": Setting(0, optional=True),
        },
        source="Rothenhäusler, Meinshausen, Bühlmann and Peters (2021). Anchor regression: "
        "heterogeneous data meet causality. arXiv:1801.06229.",
    ),
    "drig": MethodDescription(
        "DRIG",
        look=("#CC79A7", "D", "--"),
        settings={"gamma": Setting(50, (0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000, inf))},
        source="Shen, Bühlmann and Taeb (2023). Causality-oriented robustness: exploiting "
        "general noise interventions.",
    ),
    "icp": MethodDescription(
        "ICP",
        look=("#E69F00", "P", "-."),
        settings={
            "alpha": Setting(
                0.05, (0, 1e-12, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5, 0.9, 1), most=1
            )
        },
        source="Peters, Bühlmann and Meinshausen (2016). Causal inference by using invariant "
        "prediction: identification and confidence intervals. JRSS B.",
    ),
    "rob_id": MethodDescription(
        "Rob-ID",
        look=("#D55E00", "o", "-"),
        settings={
            "gamma": Setting(
                50, (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 50, inf), auto=True
            ),
            "c_ker": Setting(1, (0, 0.03, 0.1, 0.3, 1, 3, inf), auto=True),
            "gamma_unseen": Setting(None, optional=True),
        },
        source="Kostin, Gnecco and Yang (2024). Achievable distributional robustness when the "
        "robust risk is only partially identified. NeurIPS, arXiv:2502.02710.",
    ),
    "rob_id_auto": MethodDescription(
        "Rob-ID auto",
        look=("#DC267F", "H", "--"),
        settings={
            "gamma": Setting(AUTO, auto=True),
            "c_ker": Setting(AUTO, auto=True),
            "gamma_unseen": Setting(None, optional=True),
        },
        addition=True,
    ),
    "rob_id_gate": MethodDescription(
        "Gated Rob-ID",
        look=("#332288", "*", "-"),
        settings={
            "spread": Setting(400, most=1e12),
            "df": Setting(4, least=0.001, most=1e9),
            "carry_over": Setting(AUTO, most=1, auto=True),
        },
        takes="cells",
        addition=True,
    ),
    "rob_id_gene": MethodDescription(
        "Rob-ID gene",
        look=("#882255", "p", "--"),
        settings={"gamma": Setting(50, most=1e12), "c_ker": Setting(1)},
        knows="gene",
    ),
    "rob_id_adapt": MethodDescription(
        "Rob-ID adapt",
        look=("#117733", "h", "-."),
        settings={"c_ker": Setting(1)},
        knows="test_x",
    ),
    "group_dro": MethodDescription(
        "Group DRO",
        look=("#8C510A", "d", "-"),
        by_default=False,
        source="Sagawa, Koh, Hashimoto and Liang (2020). Distributionally robust neural networks "
        "for group shifts. ICLR, arXiv:1911.08731.",
    ),
    "vrex": MethodDescription(
        "V-REx",
        look=("#6A3D9A", "<", "--"),
        settings={"penalty": Setting(10, (0, 1, 10, 100, 1000), most=1e9)},
        by_default=False,
        source="Krueger et al. (2021). Out-of-distribution generalization via risk extrapolation "
        "(REx). ICML, arXiv:2003.00688.",
    ),
    "irm": MethodDescription(
        "IRM",
        look=("#B2182B", ">", "-."),
        settings={"penalty": Setting(10, (0, 1, 10, 100, 1000), most=1e9)},
        by_default=False,
        source="Arjovsky, Bottou, Gulrajani and Lopez-Paz (2019). Invariant risk minimization. "
        "arXiv:1907.02893.",
    ),
    "boosting": MethodDescription(
        "Boosting", "boosting", look=("#7F7F7F", "8", ":"), takes="regressor", by_default=False
    ),
}
DEFAULT_METHODS = tuple(name for name, method in METHODS.items() if method.by_default)
# These are one method with different defaults. The poster's claims are about the first alone.
ROB_ID_METHODS = ("rob_id", "rob_id_auto")


def load_fit_function(name: str) -> Callable[..., Any]:
    """Import a built-in method's module, and return its `fit` or `make_regressor`."""
    module = import_module(f".{name}", __package__)
    function: Callable[..., Any] = getattr(module, METHODS[name].function)
    return function


@dataclass(frozen=True)
class ConfiguredMethod:
    """A method as one study runs it: under a `name`, with `fixed` settings and a `grid` of others.

    A built-in method has its key in `METHODS` as `method`. A user's method has `code` instead: a
    file, an estimator or a function, which `load_user_code` turns into a `UserCode`. `title` is the
    method's entry in `method_labels`. `adapts` marks a user's method that has a `fit_adapted`.
    """

    name: str
    method: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    code: Any = None
    title: str = ""
    adapts: bool = False

    @property
    def description(self) -> MethodDescription:
        """The built-in method's entry in `METHODS`. For a user's method, one with its knowledge."""
        if self.method:
            return METHODS[self.method]
        return MethodDescription(self.name, knows="test_x" if self.adapts else "nothing")

    @property
    def informed(self) -> bool:
        """Whether the method gets extra knowledge of the test shift, such as the perturbed gene."""
        return self.description.knows != "nothing"

    @property
    def label(self) -> str:
        """Its name in a table. † marks extra knowledge, and * an addition of this project."""
        name = self.title or (self.description.label if self.name == self.method else self.name)
        return f"{name} †{self._star}" if self.informed else f"{name}{self._star}"

    @property
    def prose(self) -> str:
        """Its name within a sentence."""
        return self.prose_without_star + self._star

    @property
    def prose_without_star(self) -> str:
        """Its name within a sentence, without the * that marks an addition of this project."""
        if self.title or self.name != self.method:
            return self.title or self.name
        return self.description.prose or self.description.label

    @property
    def _star(self) -> str:
        """ "*" for a method that this project added, and else an empty string."""
        return "*" if self.description.addition else ""

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """All settings to fit: the fixed one, and then every other point of the grid.

        1 and 1.0 count as different points.
        """
        names = sorted(self.grid)
        axes = [self.grid[name] for name in names]
        points = (dict(zip(names, values, strict=True)) for values in product(*axes))
        settings = [dict(self.fixed), *({**self.fixed, **point} for point in points)]
        return list({repr(setting): setting for setting in settings}.values())

    def describe(self, setting: Mapping[str, Any]) -> str:
        """Return a setting as text, such as "c_ker=1, gamma=50".

        Numbers are shortened only where no digit is lost, so different settings get different
        texts.
        """

        def text(value: Any) -> str:
            """Return one value as text, with a built-in method's 50.0 shortened to 50."""
            short = isinstance(value, float) and self.method and float(f"{value:g}") == value
            return f"{value:g}" if short else str(value)

        return ", ".join(f"{name}={text(setting[name])}" for name in sorted(setting))

    def to_dict(self) -> dict[str, Any]:
        """Return the name, the built-in method, the fixed settings and the grid as a dict.

        A method that `adapts` has that key too. Apart from a user's code, they are all that decides
        the method's fits.
        """
        stored = {"name": self.name, "method": self.method, "fixed": self.fixed, "grid": self.grid}
        return {**stored, "adapts": True} if self.adapts else stored


def select_side_methods(methods: Iterable[ConfiguredMethod]) -> list[ConfiguredMethod]:
    """Return the methods that the side studies run, each without its grid.

    These are a user's methods and the built-in ones that are scored on moments, unless they have
    extra knowledge.
    """
    return [
        replace(method, grid={})
        for method in methods
        if not method.informed and method.description.takes == "moments"
    ]


def names_by_built_in(methods: Iterable[ConfiguredMethod]) -> dict[str, str]:
    """Map each built-in method in use to the name of the configured method that represents it.

    A study may run one built-in method under several names. The one that has the built-in name
    represents it, and otherwise the first.
    """
    names: dict[str, str] = {}
    for configured in methods:
        if configured.method and (
            configured.method not in names or configured.name == configured.method
        ):
            names[configured.method] = configured.name
    return names


def find_focus(name: str, methods: Iterable[ConfiguredMethod]) -> ConfiguredMethod:
    """Return the method that the setting `focus` names, with which the others are compared.

    `name` is a configured method's or a built-in method's. If no such method runs, the result is
    the first method. Methods with extra knowledge are never the focus.
    """
    plain = {method.name: method for method in methods if not method.informed}
    return plain[
        name if name in plain else names_by_built_in(plain.values()).get(name, next(iter(plain)))
    ]

"""The built-in methods, and a method as one study runs it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import product
from math import inf
from typing import Any, Literal


@dataclass(frozen=True)
class Setting:
    """A number from `least` to `most`, with its default and the default grid of other values."""

    default: float
    grid: tuple[float, ...] = ()
    least: float = 0
    most: float = inf


@dataclass(frozen=True)
class MethodDescription:
    """A built-in method. Its function `fit` is in the module of its name in `robid.methods`.

    `fit(training, **settings)` takes a batch of training draws. A setting may be an array that
    broadcasts against the batch and the others, which fits a whole grid in one call.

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

    def __getitem__(self, setting: str) -> float:
        """A setting's default."""
        return float(self.settings[setting].default)


# In the order of the tables. The plan reads these, so they stand apart from what imports NumPy.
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
        settings={"gamma": Setting(50, (0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000, inf))},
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
            "gamma": Setting(50, (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 50, inf)),
            "c_ker": Setting(1, (0, 0.03, 0.1, 0.3, 1, 3, inf)),
        },
        source="Kostin, Gnecco and Yang (2024). Achievable distributional robustness when the "
        "robust risk is only partially identified. NeurIPS, arXiv:2502.02710.",
    ),
    "rob_id_gate": MethodDescription(
        "Gated Rob-ID",
        look=("#117733", "*", "-"),
        settings={"spread": Setting(400, most=1e12), "df": Setting(4, least=0.001, most=1e9)},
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
        look=("#332288", "h", "-."),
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


def fit_function(name: str) -> Callable[..., Any]:
    """A built-in method's `fit` or `make_regressor`. Its module is imported only now."""
    module = import_module(f".{name}", __package__)
    function: Callable[..., Any] = getattr(module, METHODS[name].function)
    return function


@dataclass(frozen=True)
class ConfiguredMethod:
    """`method` names a built-in method. A user's has `code`: a file, an estimator or a function.

    `title` is its entry in `method_labels`.
    """

    name: str
    method: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    code: Any = None
    title: str = ""

    @property
    def description(self) -> MethodDescription:
        """What is known of the built-in method. A user's has only its name."""
        return METHODS[self.method] if self.method else MethodDescription(self.name)

    @property
    def informed(self) -> bool:
        """Whether it knows something of the test shift."""
        return self.description.knows != "nothing"

    @property
    def label(self) -> str:
        """Its name in a table. † marks extra knowledge, and * an addition of this project."""
        name = self.title or (self.description.label if self.name == self.method else self.name)
        return f"{name} †{self._star}" if self.informed else f"{name}{self._star}"

    @property
    def prose(self) -> str:
        """Its name within a sentence."""
        return self.unmarked + self._star

    @property
    def unmarked(self) -> str:
        """As `prose`, without the *."""
        if self.title or self.name != self.method:
            return self.title or self.name
        return self.description.prose or self.description.label

    @property
    def _star(self) -> str:
        return "*" if self.description.addition else ""

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """The fixed setting, then every other point of the grid. 1 and 1.0 are two points."""
        names = sorted(self.grid)
        axes = [self.grid[name] for name in names]
        points = (dict(zip(names, values, strict=True)) for values in product(*axes))
        settings = [dict(self.fixed), *({**self.fixed, **point} for point in points)]
        return list({repr(setting): setting for setting in settings}.values())

    def describe(self, setting: Mapping[str, Any]) -> str:
        """A setting as text, such as "c_ker=1, gamma=50". Settings that differ get other texts."""

        def text(value: Any) -> str:
            short = isinstance(value, float) and self.method and float(f"{value:g}") == value
            return f"{value:g}" if short else str(value)

        return ", ".join(f"{name}={text(setting[name])}" for name in sorted(setting))

    def plain(self) -> dict[str, Any]:
        """What decides its fits, but for the code, as a dict."""
        return {"name": self.name, "method": self.method, "fixed": self.fixed, "grid": self.grid}


def side_methods(methods: Iterable[ConfiguredMethod]) -> list[ConfiguredMethod]:
    """Those that the side studies run, at their fixed settings. A user's method always runs."""
    return [
        replace(method, grid={})
        for method in methods
        if not method.informed and method.description.takes == "moments"
    ]


def roles(methods: Iterable[ConfiguredMethod]) -> dict[str, str]:
    """For each built-in method, the name that speaks for it: its own if used, else the first."""
    names: dict[str, str] = {}
    for configured in methods:
        if configured.method and (
            configured.method not in names or configured.name == configured.method
        ):
            names[configured.method] = configured.name
    return names


def focus_of(name: str, methods: Iterable[ConfiguredMethod]) -> ConfiguredMethod:
    """The method that the setting `focus` means. Where its default did not run, the first."""
    plain = {method.name: method for method in methods if not method.informed}
    return plain[name if name in plain else roles(plain.values()).get(name, next(iter(plain)))]

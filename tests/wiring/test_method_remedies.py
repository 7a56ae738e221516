"""Whoever does what the refusal of a method says gets a plan that runs the method."""

import re
from pathlib import Path

import pytest

from robid.files.writing import write_text
from tests.wiring.plans import plan, read_addition, refusal


@pytest.fixture(autouse=True)
def _files(in_empty_folder):
    for name in ("mine.py", "new, better/mine.py", "ridge.py"):
        write_text(name, "def fit(training, **settings): ...")
    write_text("adapted.py", "def fit_adapted(training, test, **settings): ...")


def run(*methods, **settings):
    return {"methods": list(methods), "method_settings": settings}


def summarise(config):
    """Return for each method of the plan what it runs: a built-in method, or a file's stem."""
    return {m.name: m.method or m.code.stem for m in plan(config).methods}


MINE, ADAPTED = {"file": "mine.py"}, {"file": "adapted.py"}
# The words of the refusal, the refused config, the mended one, and the methods that then run.
CASES = {
    "a typo": ("'ancor' is not built in", run("ancor"), run("anchor"), {"anchor": "anchor"}),
    "a typo in an unused entry": (
        "'ancor' is not built in",
        run("ols", ancor={"gamma": 1}),
        run("ols", anchor={"gamma": 1}),
        {"ols": "ols"},
    ),
    "a typo under `method`": (
        "'ancor' is not built in",
        run("a", a={"method": "ancor"}),
        run("a", a={"method": "anchor"}),
        {"a": "anchor"},
    ),
    "a new name for a built-in method": (
        "`method_settings.a` with a built-in `method`",
        run("a"),
        run("a", a={"method": "ridge"}),
        {"a": "ridge"},
    ),
    "a new name for a file": ("or a `file`", run("a"), run("a", a=MINE), {"a": "mine"}),
    "a file under a built-in name": (
        "'ridge' is a built-in method. Give your own another name",
        run("ridge.py"),
        run("a", a={"file": "ridge.py"}),
        {"a": "ridge"},
    ),
    "a method under another's name": (
        "a name of its own, and list that name in `methods`",
        run("anchor", anchor={"method": "drig"}),
        run("anchor", "a", a={"method": "drig"}),
        {"anchor": "anchor", "a": "drig"},
    ),
    **{
        f"a method and a file, without the {key}": (
            "both a `method` and code of its own. Remove one",
            run("a", a=MINE | {"method": "ols"}),
            run("a", a=MINE | {"method": "ols", key: None}),
            {"a": left},
        )
        for key, left in (("method", "mine"), ("file", "ols"))
    },
    "a wrong path": (
        "nine.py, which is not a file. Correct the path",
        run("nine.py"),
        run("mine.py"),
        {"mine": "mine"},
    ),
    "a grid for a method that adapts": (
        "Remove `method_settings.a.grid`, and give each further setting an entry of its own in "
        "`method_settings` and in `methods`",
        run("ols", "a", a=ADAPTED | {"k": 1, "grid": {"k": [2]}}),
        run("ols", "a", "b", a=ADAPTED | {"k": 1}, b=ADAPTED | {"k": 2}),
        {"ols": "ols", "a": "adapted", "b": "adapted"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_entry_that_is_mended_as_told(case):
    words, refused, mended, expected = CASES[case]
    assert words in refusal(refused)
    assert summarise(mended) == expected


def test_each_method_that_is_listed_as_built_in():
    names = re.search(r"built in \((.*?)\)", refusal(run("lasso")))[1].split(", ")
    assert list(summarise(run(*names)).values()) == names


@pytest.mark.parametrize("first", ["mine.py", "mine"])
def test_the_name_that_is_spelt_out_for_the_second_of_two_files(first):
    entries = [first, "new, better/mine.py"]
    message = refusal(run(*entries, mine=MINE))
    name, replaced = re.search(r"write (\w+) in place of (.*) in `methods`", message).groups()
    entries[entries.index(replaced)] = name
    methods = plan(run(*entries, mine=MINE, **read_addition(message)["method_settings"])).methods
    assert [method.code for method in methods] == [Path("mine.py"), Path("new, better/mine.py")]


def test_each_method_that_is_offered_beside_informed_ones():
    for name in re.search(r"such as (\w+) or (\w+)", refusal(run("rob_id_gene"))).groups():
        assert list(summarise(run("rob_id_gene", name))) == ["rob_id_gene", name]


def test_each_focus_that_is_offered():
    config = run("ols", "mine.py", "adapted.py", "rob_id_gene")
    offered = re.search(r"one of: (.*)\.", refusal(config | {"focus": "adapted"}))[1].split(", ")
    assert [plan(config | {"focus": name}).config.focus for name in offered] == ["ols", "mine"]


def test_labels_under_the_names_that_are_offered_and_that_differ():
    config = run("ols", "mine.py")
    message = refusal(config | {"method_labels": {"mine.py": "Ours"}})
    names = re.search(r"Use these names: (.*)\.", message)[1].split(", ")
    alike = dict.fromkeys(names, "Ours")
    assert "label 'Ours'. Change `method_labels`" in refusal(config | {"method_labels": alike})
    labels = {name: f"Our {name}" for name in names}
    methods = plan(config | {"method_labels": labels}).methods
    assert [method.label for method in methods] == ["Our ols", "Our mine"]


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        ("`method_settings.a.grid` needs a list of values for each", {"k": 1, "grid": {"k": 2}}),
        ("`method_settings.a.grid` needs a list of values for each", {"k": 1, "grid": [2]}),
        ("so also give `method_settings.a.k`", {"grid": {"k": [2]}}),
    ],
)
def test_a_grid_that_is_completed(words, settings):
    assert words in refusal(run("a", a=MINE | settings))
    [method] = plan(run("a", a=MINE | {"k": 1, "grid": {"k": [2]}})).methods
    assert (method.fixed, method.grid) == ({"k": 1}, {"k": [2]})


@pytest.mark.parametrize(("size", "more"), [(300, {}), (30, {"predictors": 30, "repeats": 100})])
def test_a_grid_with_fewer_values(size, more):
    def square(size):
        return run("rob_id", rob_id={"grid": dict.fromkeys(("gamma", "c_ker"), (*range(size),))})

    assert re.search("rob_id.grid` .* Give it fewer values", refusal(square(size) | more))
    assert plan(square(3) | more).methods[0].grid["gamma"] == [0, 1, 2]


def test_the_repeats_that_are_spelt_out_suit_every_grid():
    config = {"predictors": 30, "method_settings": {"anchor": {"grid": {"gamma": [*range(50)]}}}}
    most = int(re.search(r"lower `repeats` to (\d+)", refusal(config | {"repeats": 1000}))[1])
    assert plan(config | {"repeats": most}).config.repeats == most
    assert f"to {most}." in refusal(config | {"repeats": most + 1})

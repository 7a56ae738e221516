"""Whoever does what the refusal of a setting says gets a plan that has the mended setting."""

import re
import shlex
from functools import reduce
from operator import getitem

import pytest
from snakemake.cli import parse_config

from robid.errors import InputError
from robid.files.writing import write_text
from tests.wiring.plans import plan, refusal

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def nest(key, value):
    """Return the config that has this value under a dotted key."""
    return reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value)


def look_up(made, key):
    return reduce(getitem, key.split("."), made.settings)


URL, MD5 = "http://127.0.0.1/a.h5ad", 32 * "a"
NAME = "a name has letters, digits, spaces and _ . + -"
# The key, a value that is refused, the words of the refusal, and a value that they allow.
VALUES = [
    ("seed", True, "a number is needed", 1),
    ("seed", 1.5, "a valid integer", 2),
    ("overlap_threshold", "high", "a valid number", 0.8),
    ("overlap_threshold", float("nan"), "than or equal to", 1),
    ("bound_level", 1, "less than 1", 0.99),
    ("figures.pdf", "maybe", "a valid boolean", False),
    ("methods", [], "at least 1 item", ["ols"]),
    ("strengths", [0.5, 0.5], "give each only once", [0.5]),
    ("strengths", [0.5, None], "a valid number", [0.5, 1]),
    ("sensitivity.scale", ["none"], "'log1p', 'sqrt' or 'linear'", ["linear"]),
    ("method_labels.ols", None, "a valid string", "Plain"),
    ("coverage", 4, "as {KEY: VALUE}", {"predictors": 4, "perturbations": [1], "repeats": 2}),
    ("datasets.k562.subset", "day", "as {KEY: VALUE}", {"day": ["7"]}),
    ("datasets.k562.urls", ["ftp://127.0.0.1/a"], "^https?://", [URL]),
    ("datasets.k562.md5", "abc", "[0-9a-fA-F]{32}", MD5),
    ("datasets.k562.file", "a/b.h5ad", NAME, "a_b.h5ad"),
    ("datasets.k562.strong_perturbations.sheet", None, "required", "A"),
    ("compare_tags", ["a/b"], NAME, ["a b_c.d+e-f"]),
    *(("tag", tag, NAME, "1 b_c.d+e-f") for tag in ("../up", "a/b", "{x}", "")),
    *(("tag", tag, "a valid string", "a") for tag in (True, ["a"])),
    ("tag", 101 * "x", "at most 100 characters", 100 * "x"),
    *(("method_settings.rob_id.gamma", "Auto", "a number or `auto`", v) for v in (5, "auto")),
]


@pytest.mark.parametrize(("key", "bad", "words", "good"), VALUES, ids=[row[0] for row in VALUES])
def test_a_value_of_the_kind_that_is_asked_for(key, bad, words, good):
    message = refusal(nest(key, bad))
    assert f"`{key}`" in message
    assert words in message
    assert look_up(plan(nest(key, good)), key) == good


@pytest.mark.parametrize(
    ("key", "bad"),
    [
        ("predictors", 31),
        ("repeats", 1001),
        ("training_cells", 1),
        ("shards", 0),
        ("span_alpha", 0),
        ("method_settings.anchor.gamma", -1),
        ("selection", "best"),
        ("span", "both"),
    ],
)
def test_the_limit_or_each_choice_that_is_named(key, bad):
    wanted = re.search(rf"`{key}` \({bad}\): it should be (.*)\. config/", refusal(nest(key, bad)))
    for value in re.findall(r"'(\w+)'", wanted[1]) or [float(wanted[1].split()[-1])]:
        assert look_up(plan(nest(key, value)), key) == value


@pytest.mark.parametrize(
    ("key", "bad", "expected"),
    [("coverage", "None", None), ("sensitivity.scale", False, None), ("seed", "off", 0)],
)
def test_null_in_place_of_another_word_for_nothing(key, bad, expected):
    for word in re.search(
        r"write `(\w+)` \(in Python, `(None)`\)", refusal(nest(key, bad))
    ).groups():
        assert look_up(plan(nest(key, None if word == "None" else word)), key) == expected


def typed_in(message, words="command line as"):
    """Return the setting that a message spells out, as a shell and `--config` would read it."""
    return parse_config(shlex.split(re.search(f"{words} ('.*?')", message)[1]))


GENES = [f"GENE{number}" for number in range(30)]


@pytest.mark.parametrize(
    ("key", "bad", "expected"),
    [
        ("methods", "ols,rob_id", ["ols", "rob_id"]),
        ("methods", {"ols": None, "rob_id": None}, ["ols", "rob_id"]),
        ("strengths", 0.5, [0.5]),
        ("theory.strengths", 3, [3]),
        ("sensitivity.scale", "sqrt", ["sqrt"]),
        ("datasets.k562.urls", URL, [URL]),
        ("method_settings.anchor.grid.gamma", 3, [3]),
        ("panels.mine.genes", ",".join(GENES), GENES),
    ],
    ids=range(8),
)
def test_the_list_that_is_spelt_out(key, bad, expected):
    config = nest(key, bad)
    assert look_up(plan(config, typed=typed_in(refusal(config))), key) == expected


def test_the_datasets_in_brackets():
    typed = typed_in(refusal({"dataset": "demo,rpe1_small"}), "as in")
    assert list(plan({}, typed=typed).datasets) == ["demo", "rpe1_small"]


@pytest.mark.parametrize(
    ("typo", "value"),
    [
        ("repeat", 3),
        ("datasets.k562.min_cell", 3),
        ("method_settings.anchor.gama", 3),
        ("figures.dip", 50),
    ],
)
def test_the_key_that_was_meant(typo, value):
    message = refusal(nest(typo, value))
    meant = re.search(rf"Unknown config key `{typo}`\. Did you mean `(\w+)`", message)[1]
    key = re.sub(r"\w+$", meant, typo)
    assert look_up(plan(nest(key, value)), key) == value


def test_each_key_that_is_listed_as_allowed():
    listed = re.search(r"allowed here are: (.*?)\.", refusal(nest("download.xyz", 3)))[1]
    for key in listed.split(", "):
        assert plan({"download": {key: 3}}).settings["download"][key] == 3


@pytest.mark.parametrize(("dataset", "name"), [("k562", "k562"), ("cells.csv", "cells")])
@pytest.mark.parametrize(("key", "value"), [("label", "guide"), ("min_cells", 5)])
def test_a_datasets_key_that_is_moved_under_its_name(key, value, dataset, name):
    write_text("cells.csv", "")
    message = refusal({"dataset": dataset, key: value})
    typed = typed_in(message.replace("NAME", name).replace("VALUE", str(value)))
    assert getattr(plan({"dataset": dataset}, typed=typed).datasets[name].settings, key) == value


def test_a_key_of_ones_own_goes_into_own_settings_under_a_free_name():
    assert "goes into OWN_SETTINGS" in refusal({"mine": 2})
    assert "`seed`, which is a setting already. Rename it" in refusal({}, own={"seed": 1})
    assert "`mine` (abc): it should be a valid number" in refusal(
        {"mine": "abc"}, own={"mine": 0.5}
    )
    assert plan({"mine": 2}, own={"mine": 0.5}).settings["mine"] == 2


STRENGTHS = [number / 21 for number in range(1, 22)]
# The words of the refusal, the group of settings, what is refused there, and each way to mend it.
COMBINATIONS = [
    (
        "lower `repeats`, or give fewer `strengths`",
        "",
        {"repeats": 1000, "strengths": STRENGTHS},
        [{"repeats": 900}, {"strengths": STRENGTHS[1:]}],
    ),
    (
        "`theory.rank` must be below `theory.dimension`; lower",
        "theory",
        {"rank": 10},
        [{"rank": 9}],
    ),
    (
        "`theory.repeats`, the numbers of cells under `theory`, or both",
        "theory",
        {"repeats": 1000, "test_cells": 10**6},
        [{"repeats": 10}, {"test_cells": 1000}],
    ),
    (
        "lower `cells`, `genes` or both",
        "datasets.demo.simulate",
        {"genes": 1000, "cells": 1000},
        [{"cells": 50}, {"genes": 100}],
    ),
    (
        "lower `cells`, `genes` or both",
        "datasets.demo.simulate",
        {"genes": 1000, "cells": 1000, "controls": 100_000, "unmeasured": 1000},
        [{"cells": 50, "genes": 100}],
    ),
    ("turn it off", "datasets.k562", {"restore_zeros": True}, [{"restore_zeros": False}]),
    (
        "exactly one of `genes`, `path`, `rule`, `most_expressed`",
        "panels.mine",
        {"genes": ["A"], "rule": "perturbed"},
        [{"genes": None}, {"rule": None}],
    ),
    (
        "exactly one of `genes`, `path`, `rule`, `most_expressed`",
        "panels.mine",
        {"targets": ["A"]},
        [{"genes": ["B"]}, {"path": "genes.csv"}, {"rule": "perturbed"}, {"most_expressed": 5}],
    ),
    (
        "remove them, or give the genes by `path` instead",
        "panels.mine",
        {"genes": ["A"], "column": "gene"},
        [{"column": None}, {"genes": None, "path": "genes.csv"}],
    ),
]


@pytest.mark.parametrize(("words", "group", "bad", "ways"), COMBINATIONS, ids=range(9))
def test_settings_that_do_not_go_together(words, group, bad, ways):
    def config(settings):
        return {"panel": "mine" if "panels" in group else "auto"} | (
            nest(group, settings) if group else settings
        )

    write_text("genes.csv", "gene\nA\nB\n")
    assert words in refusal(config(bad))
    for way in ways:
        made = plan(config(bad | way))
        assert way.items() <= (look_up(made, group) if group else made.settings).items()


@pytest.mark.parametrize(
    "large",
    [{"training_cells": "1e9"}, {"sample_sizes": [10**9]}, {"test_cells": 10**9, "rank": 2}],
)
def test_the_theorys_sample_that_is_named_as_too_large(large):
    [key] = re.findall(r"`theory\.(\w+)`", refusal({"theory": large}).partition("; lower")[2])
    lower = [50] if key == "sample_sizes" else 50
    assert plan({"theory": large | {key: lower}}).settings["theory"][key] == lower


def test_a_panel_under_a_name_that_is_allowed():
    assert f"`panels.../up` (../up): {NAME}" in refusal({"panels": {"../up": {"genes": ["A"]}}})
    assert plan({"panel": "up", "panels": {"up": {"genes": ["A"]}}}).studies == [("k562", "up")]


@pytest.mark.parametrize(
    ("text", "words"),
    [("repeats: 3\nseed: [5", "Correct this mistake:.*line 2"), ("- seed", "`key: value` lines")],
)
def test_a_config_file_that_is_corrected(text, words):
    write_text("config/config.yaml", text)
    with pytest.raises(InputError, match=f"(?s)config/config.yaml .*{words}"):
        plan({})
    write_text("config/config.yaml", "repeats: 3\nseed: 5")
    assert plan({}).config.seed == 5

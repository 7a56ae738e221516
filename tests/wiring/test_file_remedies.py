"""Whoever does what the refusal of a file or a folder says gets a plan that studies the file."""

import re
from pathlib import Path

import pytest

from robid.files.writing import write_text
from robid.wiring.folder_sources import write_folder_sources
from tests.wiring.plans import plan, read_addition, refusal

FIRST, SECOND = "a/same.csv", "b, #2/same.csv"


@pytest.fixture(autouse=True)
def _files(in_empty_folder):
    for name in (FIRST, SECOND, "k562.csv", "theory.csv"):
        write_text(name, "RPL5\n")


def sources(config):
    """Return the file of each dataset of the plan."""
    return {name: str(d.files["source"].path) for name, d in plan(config).datasets.items()}


def mine(**entry):
    return {"dataset": "mine", "datasets": {"mine": entry}}


URLS = ["http://127.0.0.1/cells.csv"]
NEEDS = "`datasets.mine` needs a `path`, or `urls` together with `sha256` or `md5`"
# The words of the refusal, the refused config, the mended one, and the file that is then studied.
CASES = [
    ("Correct the path or the name", {"dataset": "same.csv"}, {"dataset": FIRST}, FIRST),
    ("`datasets.mine.path` names", mine(path="same.csv"), mine(path=FIRST), FIRST),
    (
        "`datasets.mine.test_cells.path` names",
        mine(path=FIRST, test_cells={"path": "same.csv"}),
        mine(path=FIRST, test_cells={"path": SECOND}),
        FIRST,
    ),
    (NEEDS, mine(label="gene"), mine(label="gene", path=FIRST), FIRST),
    (NEEDS, mine(urls=URLS), mine(urls=URLS, md5=32 * "a"), "resources/mine.csv"),
    (NEEDS, mine(urls=URLS), mine(urls=URLS, sha256=64 * "a"), "resources/mine.csv"),
    (
        "another name under `datasets`, and write that name in its place in `dataset`",
        {"dataset": "theory.csv"},
        mine(path="theory.csv"),
        "theory.csv",
    ),
]


@pytest.mark.parametrize(("words", "refused", "mended", "file"), CASES, ids=range(len(CASES)))
def test_a_dataset_that_is_mended_as_told(words, refused, mended, file):
    assert words in refusal(refused)
    assert list(sources(mended).values()) == [file]


def test_each_dataset_that_is_listed():
    names = re.search(r"under `datasets` \((.*?)\)", refusal({"dataset": "k526"}))[1].split(", ")
    assert list(sources({"dataset": names})) == names


def leave_results(config):
    """Leave what a run with this config would."""
    made = plan(config)
    write_folder_sources(made.folder_sources, Path("results"))
    for dataset, panel in made.studies:
        write_text(f"results/{dataset}/{panel}/rankings.tsv", "")


def follow_each_remedy(key, entries):
    """Return the plans that the remedies for a shared folder lead to, by "rename" and "move"."""
    message = refusal({key: entries})
    plans = {}
    if f"write my_name in its place in `{key}`" in message:
        addition = read_addition(message)
        file = Path(addition[f"{key}s"]["my_name"]["path"])
        renamed = ["my_name" if Path(entry).resolve() == file else entry for entry in entries]
        plans["rename"] = plan({key: renamed} | addition)
    if folder := re.search("move (.*) away", message):
        Path(folder[1]).rename("elsewhere")
        plans["move"] = plan({key: entries})
    return plans


@pytest.mark.parametrize("key", ["dataset", "panel"])
@pytest.mark.parametrize(
    ("earlier", "entries", "remedies"),
    [
        (None, [FIRST, SECOND], {"rename"}),
        (FIRST, [SECOND], {"rename", "move"}),
        (FIRST, [FIRST, SECOND], {"rename"}),
        (FIRST, [SECOND, FIRST], {"rename"}),
    ],
)
def test_two_files_with_one_stem_are_parted(earlier, entries, remedies, key):
    if earlier:
        leave_results({key: earlier})
    plans = follow_each_remedy(key, entries)
    assert plans.keys() == remedies
    for made in plans.values():
        assert len(made.studies) == len(entries)
        assert made.users_files == {Path(entry).resolve() for entry in entries}


@pytest.mark.parametrize(
    ("earlier", "entries", "expected"),
    [
        ("k562.csv", ["k562"], {"move": ["k562"]}),
        ("k562", ["k562.csv"], {"rename": ["my_name"], "move": ["k562"]}),
        (None, ["k562.csv", "k562"], {"rename": ["my_name", "k562"]}),
    ],
)
def test_a_file_is_parted_from_a_download_of_its_name(earlier, entries, expected):
    if earlier:
        leave_results({"dataset": earlier})
    plans = follow_each_remedy("dataset", entries)
    assert {remedy: list(made.datasets) for remedy, made in plans.items()} == expected


def test_names_that_differ_only_by_case_are_parted(monkeypatch):
    def panels(*names):
        return {"panel": names, "panels": {name: {"genes": ["A"]} for name in names}}

    monkeypatch.setattr("robid.wiring.folder_sources.ignores_case", lambda _: True)
    assert refusal(panels("a", "A")).endswith("give one of them another name under `panels`.")
    assert plan(panels("a", "b")).studies == [("k562", "a"), ("k562", "b")]


def test_a_damaged_list_of_origins_is_deleted():
    leave_results({"dataset": FIRST})
    write_text("results/.origins.json", '{"same": ')
    message = refusal({"dataset": FIRST})
    Path(re.fullmatch(r"(\S+) is damaged\. .* delete it and run again\.", message)[1]).unlink()
    assert sources({"dataset": FIRST}) == {"same": FIRST}

"""Where a note says which setting overrules a guess, that setting does."""

import mudata
import numpy as np
import pandas as pd
import pytest

import robid
from tests.screens.files import GENES
from tests.screens.remedies import find_keys, find_settings
from tests.screens.test_remedies import (
    CALLS,
    CLEAN,
    COUNTS,
    GUIDES,
    HALF,
    LOGS,
    TARGETS,
    build,
)

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")


def describe(data, **settings):
    """Return a screen's notes, its checks' messages, and a line for each label and gene."""
    screen = robid.load_screen(data, **settings)
    about = screen.uns["robid"]
    labels = about["history"]["labels"]
    lines = [f"{row.label} is {row.perturbation}." for row in labels.itertuples()]
    lines += [f"{symbol} is measured." for symbol in about["measured"]["symbol"]]
    return [*about["notes"], *about["history"]["checks"]["message"], *lines]


ALIASES = CLEAN.var.assign(alias=[*GENES[:-1], "NEAT2"])
# The words of the note, the data, a value for the setting that it names, and what shows that.
NOTES = {
    "values": ("raw counts (detected", CLEAN, "normalised", "holds already normalised values"),
    "label": ("'gene' (detected", build(call=GUIDES), "call", "labels are in the column 'call'"),
    "control": ("'non-targeting' (detected", CLEAN, "HIDDEN", "HIDDEN is control."),
    "guide": (
        "'guide' (detected",
        build(guide=GUIDES, a=GUIDES),
        "a",
        "guide is in the column 'a'",
    ),
    "batch": ("'batch' (detected", build(batch=HALF, a=HALF), "a", "confounded with 'a'"),
    "no batch": ("No batch column", build(a=HALF), "a", "confounded with 'a'"),
    "matrix": ("layers/a is used", build(LOGS, layers={"a": COUNTS}), "X", "X is used"),
    "symbols": ("var column 'gene_name'", build(var=ALIASES), "alias", "NEAT2 is measured"),
    "features": (
        "are left out",
        build(var=pd.DataFrame(index=[*GENES[:-1], "HTO1"])),
        ["HTO1"],
        "HTO1 is measured",
    ),
    "guides": ("Guides are read as", build(gene=GUIDES), {"PKM_2": "PKM_2"}, "PKM_2 is PKM_2."),
    "pairs": (
        "aim at several genes",
        build(gene=TARGETS.replace("HIDDEN", "PKM_ACTB")),
        {"PKM_ACTB": "PKM"},
        "PKM_ACTB is PKM.",
    ),
    "unmeasured": ("unmeasured genes: HIDDEN", CLEAN, {"HIDDEN": "MALAT1"}, "HIDDEN is MALAT1."),
    "guide matrix": (
        "guide calls in obsm/a",
        build(gene=None, obsm={"a": CALLS, "b": CALLS}),
        "obsm/b",
        "guide calls in obsm/b",
    ),
}


@pytest.mark.parametrize("case", NOTES)
def test_the_setting_that_a_note_names(case):
    words, data, value, shown = NOTES[case]
    before = describe(data)
    [note] = [line for line in before if words in line]
    [key] = find_keys(note)
    after = describe(data, **{key: value})
    assert shown not in " ".join(before)
    assert shown in " ".join(after)
    assert note not in after


def test_another_modality_is_read():
    data = mudata.MuData({"rna": build(COUNTS + 3), "corrected": CLEAN.copy()})
    [note] = [line for line in describe(data) if "rna is read" in line]
    screen = robid.load_screen(data, **find_settings(note.replace("NAME", "corrected")))
    np.testing.assert_array_equal(screen.X, robid.load_screen(CLEAN).X)

"""A dataset's own words replace ours everywhere, and leave names alone."""

import io
import logging
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from matplotlib.text import Text

from robid import Results
from robid.report.figures import find_plots
from robid.report.page import render_page
from robid.settings.layers import load_config
from robid.terms import worded
from robid.wiring import runner
from robid.wiring.job import Job
from tests.screens.files import small_table
from tests.study.studies import study

TERMS = load_config().datasets["light_tunnel"].terms
OURS = re.compile(r".{0,30}\b(?:gene|cell|knock\w*|guide|screen|transcript)s?\b", re.I)


@pytest.mark.parametrize(
    "name",
    [
        "single-cell",
        "cell-wise",
        "'gene'",
        "`guide`",
        "--guide",
        "cells.tsv",
        "a/screen",
        "n_cells",
    ],
)
def test_a_name_stays(name):
    text = f"The cells' guide is {name}, as a gene's."
    assert worded(text, TERMS) == f"The readings' experiment is {name}, as a sensor's."


def test_the_page_the_terminal_and_the_ticks_have_none_of_our_words():
    plain = study(small_table(), ["ols", "rob_id", "rob_id_gene"], selection="training")
    results = Results(replace(plain.about, source={"terms": TERMS}), plain.files)
    page = render_page(results, {f"{name}.png": b"" for name in find_plots(results)})
    page = re.sub(r"(?s)<(pre|code|style)>.*?</\1>|&#39;\w+&#39;", "", page)
    assert OURS.findall(page + repr(results)) == []
    for name in ("ranks_informed", "own_shifts"):
        drawn = " ".join(text.get_text() for text in results.figure(name).findobj(Text))
        assert "sensor" in drawn
        assert OURS.findall(drawn) == []


def test_a_job_prints_its_notes_in_the_terms(monkeypatch, capsys):
    log = logging.Logger("robid")
    monkeypatch.setattr(
        runner, "logging", SimpleNamespace(**vars(logging) | {"getLogger": lambda _: log})
    )
    monkeypatch.setattr(runner, "THREAD_LIMITS", ())
    monkeypatch.setattr(runner, "ensure_a_cache", lambda: None)
    monkeypatch.setattr(runner, "run_script", lambda *_: log.info("It has %d genes.", 6))
    monkeypatch.setattr("sys.stdin", io.StringIO(Job({}, {}, terms=TERMS).json))
    assert runner.main("script") == 0
    assert capsys.readouterr().err == "It has 6 sensors.\n"

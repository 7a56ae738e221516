"""The page in a browser, with hostile names and a failing method."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from robid import Results
from robid.analyses import PAGE_FIGURES
from robid.methods.registry import METHODS
from robid.report.figures import render_figures
from robid.report.methods_text import METHOD_LINES
from robid.report.page import render_page
from robid.settings.config import Figures
from tests.report.tables import encoded
from tests.screens.files import small_table
from tests.study.studies import PLAIN, study

pytestmark = pytest.mark.xdist_group("page")

NAMES = {"RPL5": "<script>", "RPS3": "=SUM(A1)", "ACTB": "$\\bad{$"}
BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MANY = [f"Check {i} found <b>a problem</b>. " + "It takes many words. " * 8 for i in range(12)]
TEXT_BEFORE = """selector => {
    const range = document.createRange();
    range.setStart(document.body, 0);
    range.setEndBefore(document.querySelector(selector));
    return range.toString();
}"""


def faulty(training):
    raise ValueError("<b>no</b>")


@pytest.fixture(scope="module")
def results():
    table = small_table().rename(columns=NAMES).replace(NAMES)
    methods = [*PLAIN, "rob_id_gate", "anchor_2", ("faulty", faulty)]
    with pytest.warns(match="faulty is unranked"):
        return study(table, methods, method_settings={"anchor_2": {"method": "anchor", "gamma": 2}})


@pytest.fixture(scope="module")
def show(results, tmp_path_factory):
    """Opens the page, with some tables replaced. It may neither fetch nor log anything."""
    if not (BROWSER or os.environ.get("CI")):
        pytest.skip("no Chromium on the PATH")
    images = render_figures(results, Figures(dpi=30, pdf=False))
    file = tmp_path_factory.mktemp("page") / "report.html"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))

        def open_page(width=1280, **tables):
            changed = Results(results.about, results.files | encoded(tables))
            file.write_text(render_page(changed, images), encoding="utf-8")
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(file.as_uri())
            assert {url for url in requests if not url.startswith("data:")} == {page.url}
            assert problems == []
            return page

        yield open_page


@pytest.mark.parametrize("warnings", [[], MANY, ["Bad."] * 30], ids=["few", "long", "short"])
def test_every_warning_stands_in_full_before_the_answer(show, warnings):
    placebo = {"level": "warning", "message": ["The placebo failed."], "n_tests": 0}
    page = show(checks={"level": "warning", "message": warnings}, placebo=placebo)
    before_results = page.evaluate(TEXT_BEFORE, "#summary")
    for warning in [*warnings, "The placebo failed.", "ValueError: <b>no</b>"]:
        assert warning in before_results
    assert page.locator("b").count() == 0


def test_every_method_has_a_line_and_the_other_tables_are_folded(show, results):
    page = show()
    [table] = [table for table in page.locator("table").all() if table.is_visible()]
    lines = dict(row.split("\t") for row in table.inner_text().splitlines()[1:])
    assert list(lines) == list(results.method_labels.values())
    assert lines["anchor_2"] == f"{lines['Anchor']} With gamma=2."
    assert lines["faulty"].startswith("Your own method")
    assert METHOD_LINES.keys() == METHODS.keys()


def test_only_the_pages_figures_are_written_unless_all_are_asked_for(results, monkeypatch):
    monkeypatch.setattr("robid.report.figures._render_by_name", lambda *given: {given[-1]: b""})
    usual, every = (set(render_figures(results, Figures(all=on))) for on in (False, True))
    assert every == set(results.figures)
    assert usual == every & set(PAGE_FIGURES) < every
    assert len(PAGE_FIGURES) == 8


def test_names_stay_text_and_each_of_its_figures_is_shown_once(show, results):
    page = show()
    assert page.locator("script, b").count() == 0
    assert set(NAMES.values()) <= set(page.locator("td").all_text_contents())
    loaded = page.evaluate("[...document.images].map(i => i.naturalWidth > 0)")
    assert loaded == [True] * len(set(results.figures) & set(PAGE_FIGURES))
    assert "anchor_2 (Anchor; gamma=2)" in page.locator("#methods").inner_text()


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(width=400)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_no_cell_of_any_table_is_a_formula(results):
    text = b"".join(
        content for name, content in results.files.items() if name.endswith(".tsv")
    ).decode()
    cells = text.replace("\n", "\t").split("\t")
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", '"='))]


def test_named_instances_have_their_own_results(results):
    errors = results.rankings.groupby("method").mse.mean()
    assert errors["anchor"] != pytest.approx(errors["anchor_2"])

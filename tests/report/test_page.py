"""The page and the tables with hostile names, a failing method and two panels."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from robid.tables import read_tsv
from tests.screens.files import small_table
from tests.workflow.runs import QUICK, Run

pytestmark = pytest.mark.xdist_group("page")

NAMES = {"RPL5": "<script>", "RPS3": "=SUM(A1)", "ACTB": "$\\bad{$"}
BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    small_table().rename(columns=NAMES).replace(NAMES).to_csv(folder / "a $b;{c}.csv", index=False)
    (folder / "faulty.py").write_text("def fit(training):\n    raise ValueError('<b>no</b>')\n")
    config = QUICK | {
        "dataset": "a $b;{c}.csv",
        "panel": ["perturbed", "most_expressed_4"],
        "methods": ["anchor", "anchor_2", "faulty.py"],
        "method_settings": {"anchor_2": {"method": "anchor", "gamma": 2}},
    }
    study = "results/a _b__c_/perturbed"
    output = Run(folder, config)(f"{study}/report.html", "results/comparison/rankings.tsv")
    assert "faulty is unranked: failed on" in output
    return folder / study


@pytest.mark.skipif(not (BROWSER or os.environ.get("CI")), reason="no Chromium on the PATH")
def test_the_page_in_a_browser(results):
    requests, problems = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.goto((results / "report.html").as_uri())
        assert page.locator("h2").first.inner_text() == "Verdicts"
        assert page.locator("script, b").count() == 0
        assert set(NAMES.values()) <= set(page.locator("td").all_text_contents())
        assert "ValueError: <b>no</b>" in page.locator(".notice").first.inner_text()
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 9
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert problems == []


def test_no_cell_of_any_table_is_a_formula(results):
    text = "".join(table.read_text() for table in results.glob("*.tsv"))
    cells = text.replace("\n", "\t").split("\t")
    assert "'=SUM(A1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", '"='))]


def test_named_instances_and_the_comparison(results):
    table = read_tsv(results.parents[1] / "comparison/rankings.tsv")
    own = table[table.panel == "perturbed"]
    assert own.mse.equals(read_tsv(results / "rankings.tsv").mse)
    assert set(table.panel) == {"perturbed", "most_expressed_4"}
    errors = own.groupby("method").mse.mean()
    assert errors["anchor"] != pytest.approx(errors["anchor_2"])
    assert (results.parents[1] / "comparison/rankings.png").stat().st_size > 1000

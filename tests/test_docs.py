"""The manual's example runs, and its links lead somewhere."""

import re

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_library_example():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/theory.md").read_text(), re.DOTALL)[1]
    found = {}
    exec(code, found)
    model, truth = found["model"], found["truth"]
    assert (model.span_.shape, model.abstains_) == ((3, 1), True)
    lower, upper = model.risk_interval_
    assert lower < truth.robust_risk(model.coef_, model.shift_bound_) < upper


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = page.parent / file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [text.lower().replace("`", "").replace(" ", "-") for text in headings]

"""Each slip in a new rule is explained, and the rule runs once it is as the messages say."""

import pytest

from robid.files.writing import write_text
from tests.workflow.runs import Run, copy_project

RULE = """
rule mine:
    input: unless_current("mine"), prior="prior.txt"
    output: table="results/mine/a.txt", record="results/mine/made_from/mine.json"
    log: "mine.log"
    params: settings=settings("limit")
    shell: run()
"""
SCRIPT = """
def main(job):
    text = open(job.input["prior"]).read() + str(job.settings["limit"])
    open(job.output["table"], "w").write(text)
"""
OWN_SETTINGS = 'OWN_SETTINGS = {"limit": 3}'
# What the Snakefile should have, what it has instead, and the words that ask for the former.
SLIPS = [
    ('unless_current("mine")', "[]", "needs `unless_current(…)` as an input"),
    ('current("mine")', 'current("summarise")', "In each, give the rule's own name"),
    (OWN_SETTINGS, "OWN_SETTINGS = {}", "the setting `limit`. Add it to OWN_SETTINGS"),
    ('("limit")', '("limit"), k=3', "needs its other params inside `settings(name=value)`"),
    ('record="results/mine', 'notes="results/mine', "needs an output named `record`"),
    ('settings=settings("limit")', "limit=3", "needs `params: settings=settings(…)`"),
    ('"prior.txt"', '"priors.txt"', "or correct the rule's input"),
    ("shell: run()", 'shell: "true"', "needs `shell: run()`"),
    ('("limit")', '("seed")', "gets what its rule names: job.input['prior'], job.output"),
]


@pytest.mark.slow
def test_every_slip_is_explained_and_the_mended_rule_runs(tmp_path):
    home = copy_project(tmp_path)
    run, snakefile = Run(home, home=home), home / "workflow/Snakefile"
    mended = snakefile.read_text().replace("OWN_SETTINGS = {}", OWN_SETTINGS) + RULE
    snakefile.write_text(mended)
    assert "needs the file workflow/scripts/mine.py" in run("mine", succeeds=False)
    write_text(home / "workflow/scripts/mine.py", SCRIPT)
    assert "makes that file. Put it there, or correct the rule's input" in run(
        "mine", succeeds=False
    )
    write_text(home / "prior.txt", "at most ")
    for right, wrong, words in SLIPS:
        snakefile.write_text(mended.replace(right, wrong))
        assert words in run("mine", succeeds=False)
    snakefile.write_text(mended)
    run("mine")
    assert (home / "results/mine/a.txt").read_text() == "at most 3"

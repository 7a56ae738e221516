"""The workflow as a module of another one."""

import sys

from robid.tables import read_tsv
from tests.screens.files import small_table
from tests.server import serve
from tests.support import ROOT
from tests.workflow.runs import QUICK, printed

PARENT = """
configfile: "config/config.yaml"

module robid:
    snakefile: {snakefile!r}
    config: {config!r}
    prefix: "study"

use rule * from robid as robid_*

rule make_cells:
    output: "made/cells.csv"
    params: source=config["samples"]
    shell: "cp {{params.source}} {{output}}"
"""
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]


def parent(folder, snakefile):
    (folder / "config").mkdir()
    (folder / "config/config.yaml").write_text("samples: 0.csv")
    config = QUICK | {"dataset": "made/cells.csv", "panel": "perturbed"}
    (folder / "Snakefile").write_text(PARENT.format(snakefile=snakefile, config=config))


def test_the_dataset_may_be_an_output_of_the_parent(tmp_path):
    parent(tmp_path, str(ROOT / "workflow/Snakefile"))
    results = tmp_path / "study/results/cells"

    def run(seed, target):
        small_table(seed).to_csv(tmp_path / f"{seed}.csv", index=False)
        printed(
            [*SNAKEMAKE, f"study/results/cells/{target}", "--config", f"samples={seed}.csv"],
            tmp_path,
        )
        return read_tsv(results / "inputs.tsv").sha256[0]

    first = run(0, "perturbed/rankings.tsv")
    assert read_tsv(results / "perturbed/rankings.tsv").mse.sum() > 0
    assert run(1, "screen.h5ad") != first
    assert (results / "perturbed/OUTDATED.txt").exists()


def test_a_remote_module_says_what_to_do(tmp_path):
    files = [ROOT / "workflow/Snakefile", *ROOT.glob("workflow/*/*.*")]
    with serve({file.name: file for file in files}) as server:
        parent(tmp_path, f"{server.url}/workflow/Snakefile")
        assert "Clone it" in printed([*SNAKEMAKE, "--dry-run"], tmp_path, succeeds=False)

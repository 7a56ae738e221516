"""Panels as rules, lists and files."""

import datetime
import hashlib
import runpy

import openpyxl
import pandas as pd
import pytest

from robid.errors import InputError
from robid.panels.entry import resolve_entry
from robid.panels.gene_names import resolve
from robid.panels.gene_tables import genes_in_tables
from robid.screens.read.genes import Genes
from robid.settings.config import PanelSettings
from robid.tables import write_tsv
from robid.wiring.job import Job
from tests.screens.files import GENES, IDS, save, small_screen, small_table
from tests.study.studies import cells_of, study
from tests.support import ROOT

MEASURED = Genes((*IDS, "ENSG00000000098", "ENSG00000000099"), (*GENES, "TBCE", "TBCE"))


def definition(path, wanted=None):
    defined = {"mine": PanelSettings(path=str(path), set=wanted)}
    return resolve_entry("mine", defined, path.parent).definition


def read(path, genes=MEASURED, wanted=None):
    found = definition(path, wanted)
    if "genes" in found:
        return dict.fromkeys(resolve(found["genes"], genes, "The panel"), "")
    tables = found.get("sheets") or {"": found["rows"]}
    return genes_in_tables(tables, found.get("set"), genes, "The panel")


@pytest.mark.parametrize(
    "content",
    [
        b"RPL5\nRPS3\nACTB",
        b"\xef\xbb\xbfgene\r\nrpl5\r\n\r\n Rps3 \r\nACTB\r\nRPL5\r\n",
        b"# mine, for now\nRPL5  # large, subunit\nENSG00000000002.14\nensg00000000003\n",
        b"RPL5, RPS3, ACTB\n",
        b"RPL5 RPS3 ACTB\n",
        b"gene,pkm\nRPL5,1\nRPS3,2\nACTB,3\n",
        b'My favourite genes\n\nrank;Gene symbol;note\n1;RPL5;"a; b"\n2;RPS3;\n3;ACTB;0,5\n',
        b"id\tsymbol\nENSG00000000001\tRPL5\n\tRPS3\nENSG00000000003\tACTB\n",
        b'"","x"\n"1","RPL5"\n"2","RPS3"\n"3","ACTB"\n',
        "Gene\nRPL5\nRPS3\nACTB\n".encode("utf-16"),
    ],
    ids=range(10),
)
def test_text_files(content, tmp_path):
    (tmp_path / "panel.txt").write_bytes(content)
    assert list(read(tmp_path / "panel.txt")) == IDS[:3]


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    rows = [["Panel 2026"], [], ["No.", "Symbol"], [1, "RPL5"], [2, "RPS3"]]
    assert list(read(workbook(tmp_path / "a.xlsx", *rows))) == IDS[:2]
    with pytest.raises(InputError, match="turned into a date"):
        read(workbook(tmp_path / "b.xlsx", *rows, [3, datetime.date(2026, 9, 2)]))


def test_a_file_lends_its_symbols_to_data_that_have_none(tmp_path):
    (tmp_path / "panel.csv").write_text(f"id,symbol\n{IDS[0]},RPL5\n{IDS[1]},RPS3\n")
    only_ids = Genes(tuple(IDS), tuple(IDS))
    assert read(tmp_path / "panel.csv", only_ids) == {IDS[0]: "RPL5", IDS[1]: "RPS3"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("RPL55\nRPS3\n", "'RPL55' is not measured; close matches: RPL5"),
        ("gene\nRPS3\nQQQ\n", "'QQQ' is not measured"),
        ("RPS3\ntbce\n", "ambiguous; write one of ENSG00000000098, ENSG00000000099"),
        ("2-Sep\nRPS3\n", "'2-Sep' looks like a gene that a spreadsheet turned into a date"),
        ("RPL5,RPS3\nACTB,PKM\n", "several sets"),
        ("symbol,about\nRPL55,a protein\nRPS3,another one\n", "'RPL55' is not measured"),
        ("RPL5 (large)\nRPS3\n", "large.. is not measured"),
        ("# nothing\n", "names no genes"),
    ],
)
def test_what_is_wrong_is_named(content, message, tmp_path):
    (tmp_path / "panel.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "panel.txt")


def test_rules_and_roles():
    table = small_table()
    controls = table.index[table.perturbation == "non-targeting"]
    table.loc[controls[:1], "RPL5"] = table.loc[controls[:100], "PKM"] = 0

    always_active = cells_of(table, rule="always_active").panel
    assert always_active.targets == ["ACTB", "CFL1", "RPS3", "TPT1"]
    top = table.loc[controls, GENES[:-1]].mean().nlargest(3).index
    assert cells_of(table, most_expressed=3).panel.targets == sorted(top)
    panel = {"rule": "perturbed", "targets": ["malat1"], "predictors": ["PKM", "MALAT1", "ACTB"]}
    chosen = study(table, ["ols"], panel=panel, predictors=2)
    [task] = chosen.tasks.itertuples()
    assert (task.target, sorted(task.predictors.split(","))) == ("MALAT1", ["ACTB", "PKM"])
    assert chosen.about.notes[-1].startswith(
        "Never a predictor, for lack of a perturbation: MALAT1."
    )
    assert (
        "fewer than 50% of the controls, so that a knock-down can hardly show: PKM."
        in chosen.about.notes[-2]
    )


def test_too_few_genes_say_what_would_work():
    with pytest.raises(InputError, match=r"set predictors=1, or use panel=perturbed, which has 6"):
        study(small_table(), panel=["RPL5", "RPS3"])


def test_other_genes_are_not_read_from_a_source_that_changed_or_is_gone(tmp_path):
    path, inputs = save(small_screen(), tmp_path / "raw.h5ad"), tmp_path / "inputs.tsv"
    write_tsv(inputs, pd.DataFrame({"sha256": [hashlib.sha256(path.read_bytes()).hexdigest()]}))
    job = Job(
        input={"inputs": str(inputs)},
        output={"record": str(tmp_path / "records" / "panel.json")},
        settings={"options": {}},
        context={"source": str(path), "receipts": {"source": str(tmp_path / "receipt.json")}},
    )

    same_source = runpy.run_path(str(ROOT / "workflow/scripts/gather_panel.py"))["same_source"]

    def open_source():
        with same_source(job, ["MALAT1"]):
            pass

    open_source()
    save(small_screen(seed=1), path)
    with pytest.raises(InputError, match="not the expected file"):
        open_source()
    path.unlink()
    with pytest.raises(InputError, match=r"needs MALAT1 from .* gone"):
        open_source()

"""Whoever mends a gene list, a table of renames or a companion file as told has it read."""

import gzip
import json
import re
import sys

import pandas as pd
import pytest

import robid
from robid.files import text
from tests.advice import catch_refusal
from tests.screens.files import GENES, save
from tests.screens.remedies import assert_mended, find_keys, find_settings
from tests.screens.test_remedies import CLEAN, OPAQUE, TABLE, TARGETS, build, complain
from tests.study.gene_lists import WANTED, read, workbook, written

LINES = "\n".join(WANTED)
PACKED = gzip.compress(LINES.encode(), mtime=0)
JSON = json.dumps({"A_SET": {"geneSymbols": WANTED}})


# The words of the refusal, a file's name and content, and both once it is changed as told.
CHANGES_TO_A_LIST = [
    ("Copy it again", ("a.txt.gz", PACKED[:-9]), ("a.txt.gz", PACKED)),
    ("correct the ending", ("a.txt.gz", LINES), ("a.txt", LINES)),
    ("correct the ending", ("a.txt.xz", PACKED), ("a.txt.gz", PACKED)),
    ("Write one gene on each line", ("a.txt", "# my genes\n"), ("a.txt", f"# my genes\n{LINES}")),
    ("stray quote", ("a.txt", f'"{LINES}'), ("a.txt", LINES)),
    ("give it the ending .txt", ("a.xls", LINES), ("a.txt", LINES)),
    ("plain text", ("a.json", JSON), ("a.txt", LINES)),
    ("CSV", ("a.json", JSON), ("a.csv", "gene,n\nRPL5,1\nRPS3,2\nACTB,3\n")),
    ("TSV", ("a.json", JSON), ("a.tsv", "gene\tn\nRPL5\t1\nRPS3\t2\nACTB\t3\n")),
    ("as .gmt", ("a.json", JSON), ("a.gmt", "\t".join(["A_SET", "A description", *WANTED]))),
]


@pytest.mark.parametrize(("words", "file", "changed"), CHANGES_TO_A_LIST)
def test_a_list_that_is_changed_as_told(words, file, changed, tmp_path):
    assert words in catch_refusal(read, written(tmp_path, *file))
    assert read(written(tmp_path, *changed)) == WANTED


@pytest.mark.parametrize(
    ("words", "file"), [("or a workbook", ("a.json", JSON)), ("again as .xlsx", ("a.xlsx", "PK"))]
)
def test_a_list_that_is_saved_as_a_workbook(words, file, tmp_path):
    assert words in catch_refusal(read, written(tmp_path, *file))
    assert read(workbook(tmp_path / "a.xlsx", genes=WANTED)) == WANTED


def test_a_workbook_without_its_reader(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", genes=WANTED)
    with monkeypatch.context() as without_reader:
        without_reader.setitem(sys.modules, "python_calamine", None)
        assert re.search(
            "python-calamine. Install that .* or save the sheet as CSV", catch_refusal(read, path)
        )
        assert read(written(tmp_path, "a.csv", LINES)) == WANTED
    assert read(path) == WANTED


def test_a_list_that_is_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LIST_BYTES", 100)
    table = pd.DataFrame({"gene": WANTED, "sequence": "ACGT" * 20})
    path = written(tmp_path, "a.csv", table.to_csv())
    assert "Check the path, or keep only the columns with the names" in catch_refusal(read, path)
    assert read(written(tmp_path, "meant.txt", LINES)) == WANTED
    table["gene"].to_csv(path, index=False)
    assert read(path) == WANTED


OLIGOS = build(gene=OPAQUE)
LIBRARY = pd.DataFrame({"a": OPAQUE, "b": TARGETS}).drop_duplicates()
PAIRS = LIBRARY.to_csv(index=False, header=False)


@pytest.mark.parametrize("content", ["# my guides\n", "oligo0\noligo1\n"], ids=["empty", "narrow"])
def test_a_rename_table_that_gets_two_columns(content, tmp_path):
    path = str(written(tmp_path, "guides.csv", content))
    assert "two columns, the labels and then their genes" in complain(OLIGOS, rename=path)
    written(tmp_path, "guides.csv", PAIRS)
    assert_mended(OLIGOS, rename=path)


def test_a_wide_rename_table_that_gets_its_headings(tmp_path):
    path, wide = str(tmp_path / "guides.csv"), LIBRARY.assign(c="ACGT")
    wide.to_csv(path, index=False)
    headings = find_keys(complain(OLIGOS, rename=path).partition("head them")[2])
    wide.to_csv(path, index=False, header=[*headings, "c"])
    assert_mended(OLIGOS, rename=path)


def test_a_rename_table_with_two_genes_for_a_label(tmp_path):
    path = str(written(tmp_path, "guides.csv", f"{PAIRS}{OPAQUE[TARGETS == 'PKM'].iloc[0]},ACTB"))
    [pair] = re.findall(r"Keep one row for each.* as (\S+)\.", complain(OLIGOS, rename=path))
    written(
        tmp_path,
        "guides.csv",
        PAIRS.replace("PKM", pair.translate(str.maketrans({"A": "ACTB", "B": "PKM"}))),
    )
    labels = robid.load_screen(OLIGOS, rename=path).obs["perturbation"]
    assert list(labels == "ACTB+PKM") == list(TARGETS == "PKM")


@pytest.mark.parametrize("form", ["csv", "h5ad", "memory"])
def test_other_files_than_those_of_rpe1_small(form, tmp_path):
    TABLE.to_csv(table := tmp_path / "cells.csv")
    data = {"csv": table, "h5ad": save(CLEAN.copy(), tmp_path / "cells.h5ad"), "memory": CLEAN}[
        form
    ]
    settings = {"test_cells": {"path": str(table)}, "restore_zeros": True}
    message = complain(data, **settings)
    assert "set both to null" in message
    assert_mended(data, **settings | dict.fromkeys(find_keys(message)))


def test_a_table_of_strong_perturbations_that_cannot_be_read(tmp_path):
    columns = {
        "genetic perturbation": [f"1_{gene}_P1" for gene in [*GENES, "HIDDEN"]],
        "Number of DEGs (anderson-darling)": 99,
        "percent knockdown": -0.9,
        "number of cells (filtered)": 45,
    }
    right = {"path": str(tmp_path / "s2.xlsx"), "sheet": "K562"}
    pd.DataFrame(columns).to_excel(right["path"], sheet_name="K562")
    for key, wrong in {
        "path": str(workbook(tmp_path / "a.xlsx", K562=GENES)),
        "sheet": "A",
    }.items():
        message = complain(CLEAN, strong_perturbations=right | {key: wrong})
        assert f"its `{key}`" in message
    assert_mended(CLEAN, strong_perturbations=right)
    assert_mended(
        CLEAN, **{"strong_perturbations": right | {"sheet": "A"}} | find_settings(message)
    )

    pd.DataFrame(columns).assign(**{"percent knockdown": 0}).to_excel(
        right["path"], sheet_name="K562"
    )
    [key] = find_keys(complain(CLEAN, strong_perturbations=right).partition("is 0. Remove")[2])
    assert_mended(CLEAN, **{"strong_perturbations": right, key: None})

"""Write gene lists, and read them against a few measured genes."""

from collections import namedtuple

import openpyxl

from robid.panels.entry import resolve_panel_entry
from robid.panels.gene_tables import take_genes
from robid.screens.read.genes import Genes
from robid.settings.config import PanelSettings
from tests.screens.files import GENES, IDS

SYMBOLS = ("RPL5", "RPS3", "ACTB", "PKM", "CFL1", "TPT1", "CD81", "SET", "RPL51")
PLAIN = Genes(SYMBOLS, SYMBOLS)
WITH_IDS = Genes((*IDS, "ENSG00000000098", "ENSG00000000099"), (*GENES, "TBCE", "TBCE"))
WANTED = ["RPL5", "RPS3", "ACTB"]
FOUR = [*WANTED, "CFL1"]
Taken = namedtuple("Taken", ["symbols", "left_out"])


def written(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row if isinstance(row, list) else [row])
    book.save(path)
    return path


def entry(path, **keys):
    return resolve_panel_entry("mine", {"mine": PanelSettings(path=str(path), **keys)}, path.parent)


def taken(path, genes=PLAIN, **keys):
    return Taken(*take_genes(entry(path, **keys).file, genes, "The panel"))


def read(path, genes=PLAIN, **keys):
    """The genes of a file from which nothing is left out."""
    found = taken(path, genes, **keys)
    assert found.left_out == [], found.left_out
    return list(found.symbols)

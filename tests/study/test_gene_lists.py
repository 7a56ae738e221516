"""Gene lists as people and other tools save them, and files with several sets."""

import csv
import datetime
import re
import warnings

import openpyxl
import pytest

import robid
from robid.errors import InputError, ScreenWarning
from robid.files.text import read_sheets, read_text
from robid.panels import gene_files
from robid.panels.entry import resolve_panel_entry
from robid.panels.gene_tables import take_genes
from robid.screens.read.genes import Genes
from robid.settings.config import PanelSettings
from tests.screens.files import GENES, IDS, small_table
from tests.study.studies import study
from tests.support import DATA, needs_data
from tests.workflow.runs import QUICK, Run, jobs

SYMBOLS = ("RPL5", "RPS3", "ACTB", "PKM", "CFL1", "TPT1", "CD81", "SET", "RPL51")
PLAIN = Genes(SYMBOLS, SYMBOLS)
WITH_IDS = Genes((*IDS, "ENSG00000000098", "ENSG00000000099"), (*GENES, "TBCE", "TBCE"))
WANTED = ["RPL5", "RPS3", "ACTB"]
FOUR = [*WANTED, "CFL1"]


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
    return take_genes(entry(path, **keys).file, genes, "The panel")


def read(path, genes=PLAIN, **keys):
    """The genes of a file from which nothing is left out."""
    found = taken(path, genes, **keys)
    assert (found.left_out, found.after_hash) == ([], [])
    return list(found.symbols)


ONE_SET = [
    ("a.gmt", "CD81\t\tRPL5\tRPS3\tACTB\t\n"),
    ("a.GMT", "CD81\tPKM\tRPL5\tRPS3\tACTB\r\n\r\n"),
    ("a.gmt", "S\t\tRPL5,1.0\tRPS3,-0.5\tACTB,1e-3\t\n"),
    ("a.gmx", "CD81\nna\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "#CD81\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "RPL5\nRPS3\nACTB\n"),
    ("a.txt", "['RPL5', 'RPS3', 'ACTB']\n"),
    ("a.csv", ",CD81\n0,RPL5\n1,RPS3\n2,ACTB\n"),
    ("a.csv", "gene,gs_id,gs_name\nRPL5,M1,CD81\nRPS3,M1,CD81\nACTB,M1,CD81\n"),
    ("a.txt", "Term\tOverlap\tP-value\tGenes\nSome term\t3/100\t0.001\tRPL5;RPS3;ACTB\n"),
    ("a.txt", "ID\tDescription\tgeneID\tCount\nGO:1\tsome term\tRPL5/RPS3/ACTB\t3\n"),
    ("a.txt", "RPL5 RPS3\nACTB\n"),
    ("a.txt", "'RPL5', 'RPS3', 'ACTB'\n"),
    ("a.csv", "gs_name,gene_symbol,entrez\nCD81,RPL5,1\nCD81,RPS3,2\nCD81,ACTB,3\n"),
    ("a.csv", "gene,set\nRPL5,CD81\nRPS3,CD81\nACTB,CD81\n"),
    ("a.csv", "regulator,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n"),
    ("a.csv", "gene,kind\nRPL5,large\nRPS3,large\nACTB,other\n"),
    ("a.csv", "chr,gene\nchr1,RPL5\nchr1,RPS3\nchr7,ACTB\nchr7,ACTB\n"),
    ("a.csv", ",0\n0,RPL5\n1,RPS3\n2,ACTB\n"),
    ("a.csv", "0\nRPL5\nRPS3\nACTB\n"),
    ("a.csv", ",hits\n0,RPL5\n1,RPS3\n2,ACTB\n"),
    ("a.csv", ",names,scores\n0,RPL5,1.5\n1,RPS3,1.2\n2,ACTB,1\n"),
    ("a.csv", '"","p_val","pct.1"\n"RPL5",1e-9,0.9\n"RPS3",0,1\n"ACTB",0,1\n'),
    ("a.csv", "genes,RPL5,RPS3,ACTB\n"),
    ("a.csv", "gene,RPL5,RPS3,ACTB\nscore,1.5,2,3\n"),
    ("a.csv", "0,1,2\nRPL5,RPS3,ACTB\n"),
    ("a.csv", ",0,1,2\n0,RPL5,RPS3,ACTB\n"),
    ("a.tsv", "p_val\tpct.1\nRPL5\t0\t0.9\nRPS3\t0\t1\nACTB\t0\t1\n"),
    ("a.txt", '"p_val" "pct.1"\n"RPL5" 0 0.9\n"RPS3" 0 1\n"ACTB" 0 1\n'),
    ("a.txt", "p_val pct.1\nRPL5 0 0.9\nRPS3 0 1\nACTB 0 1\n"),
    ("a.txt", '"x"\n"1" "RPL5"\n"2" "RPS3"\n"3" "ACTB"\n'),
    ("a.grp", "RPL5\n# ribosomal\nRPS3\nACTB\n"),
    ("a.grp", "RPL5\n#https://example.org/RPL5\nRPS3  # small, subunit\nACTB\n"),
    ("a.gmx", "S\nna\nRPL5\nRPS3\nACTB\nnull\nNULL\n"),
    ("a.gmt", "# made by hand\nS #1\tna\tRPL5\tRPS3\tnull\tACTB\n"),
    ("a.csv", "log2FC,gene\n1.5,RPL5\n#N/A,RPS3\n#DIV/0!,ACTB\n"),
    ("a.csv", "n,note,gene\n1,clone #3,RPL5\n2,#REF!,RPS3\n3,a # b,ACTB\n"),
    ("a.csv", "rank,gene\n#1,RPL5\n#2,RPS3\n#3,ACTB\n"),
    ("a.csv", "#,gene\n1,RPL5\n2,RPS3\n3,ACTB\n"),
    ("a.csv", "gene,n\nRPL5,1\n#PKM,2\n# TPT1,3\nRPS3,4\nACTB,5\n"),
    ("a.csv", "gene,partner\nRPL5,PKM\nRPS3,\nACTB,TPT1\n"),
    ("a.csv", "Table S2\n\ngene,type\nRPL5,module\nRPS3,gene\nACTB,list\n"),
    ("a.csv", "RPL5,module\nRPS3,gene\nACTB,list\n"),
    ("a.csv", "PKM/CFL1 targets\n\nGene,log2FC\nRPL5,1\nRPS3,2\nACTB,3\n"),
    ("a.txt", "RPL5, RPS3, ACTB # dropped PKM, CFL1\n"),
    ("a.txt", "RPL5\nRPS3 # replaces PKM, CFL1\n#SET, TPT1\nACTB\n"),
    ("a.csv", "Title\n#,gene\n#1,RPL5\n#2,RPS3\n#3,ACTB\n"),
    ("a.gmx", "\t\nS\t\n\t\nRPL5\t\nRPS3\t\nACTB\t\n"),
]


@pytest.mark.parametrize(("name", "text"), ONE_SET, ids=range(len(ONE_SET)))
def test_one_set(name, text, tmp_path):
    assert read(written(tmp_path, name, text)) == WANTED


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfRPL5\r\nrpl5\r\n\r\n Rps3 \r\nACTB\r\nRPL5\r\n",
        b"# mine, for now\nRPL5  # large, subunit\nENSG00000000002.14\nensg00000000003\n",
        b"RPL5, RPS3, ACTB\n",
        b"RPL5 RPS3 ACTB\n",
        b"gene,pkm\nRPL5,1\nRPS3,2\nACTB,3\n",
        b'My favourite genes\n\nrank;Gene symbol;note\n1;RPL5;"a; b"\n2;RPS3;\n3;ACTB;0,5\n',
        b"id\tsymbol\nENSG00000000001\t\n\tRPS3\nENSG00000000003\tACTB\n",
        b"gene_symbol,ensembl_gene\nRPL5,ENSG00000000001\nRPL5,ENSG00000999999\nRPS3,\nACTB,\n",
        b",p,symbol\nENSG00000000001,0.1,RPL5\nENSG00000000002,0.2,NA\nENSG00000000003,0,OLD\n",
        b'"","x"\n"1","RPL5"\n"2","RPS3"\n"3","ACTB"\n',
        "Gene\nRPL5\nRPS3\nACTB\n".encode("utf-16"),
    ],
    ids=range(11),
)
def test_symbols_and_ids_in_any_spelling(content, tmp_path):
    assert read(written(tmp_path, "a.txt", content), WITH_IDS) == IDS[:3]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("IFN-γ\nTGF-β\n", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        ("gene,set\nRPL5,IFN-γ\n", "utf-8"),
        *((text, "cp1252") for text in ("Gène\r\nRPL5\r\n", "10 µM\r\n", "Größe;Maß\r\n", "é")),
    ],
)
def test_short_files_are_decoded_as_they_were_saved(text, encoding, tmp_path):
    assert read_text(written(tmp_path, "a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("name", "text", "left_out"),
    [
        ("a.gmt", "A\tna\tQQQ_X\tRPL5\tRPS3\tACTB\tVEGFA\n", ["QQQ_X", "VEGFA"]),
        ("a.grp", "MY_SET\n# https://example.org\nRPL5\nRPS3\nACTB\n", ["MY_SET"]),
        ("a.csv", "RPL55,RPL5,Qqq,RPS3,ACTB\n", ["RPL55", "Qqq"]),
        ("a.csv", "RPL55,1\nRPL5,2\nRPS3,2\nACTB,3\n", ["RPL55"]),
        ("a.csv", "Actbb\nRPL5\nRPS3\nACTB\n", ["Actbb"]),
        ("a.csv", "RPL_55\nRPL5\nRPS3\nACTB\n", ["RPL_55"]),
        ("a.csv", "RPL 55\nRPL5\nRPS3\nACTB\n", ["RPL 55"]),
        ("a.csv", "gene\nPKM (large)\nRPL5\nRPS3\nACTB\n2.09\n", ["PKM (large)", "2.09"]),
        ("a.csv", "n,gene\n1,RPL5\n2,#N/A\n3,RPS3\n4,ACTB\n", ["#N/A"]),
        ("a.txt", "S\t\tRPL5,1.0\tRPS3,-0.5\tACTB,1e-3\tQQQ,2\n", ["S", "QQQ"]),
        ("a.txt", "RPL5\n#REF!\nRPS3\n#is this all?\n#N/A\nACTB\n", ["#REF!", "#N/A"]),
        ("a.txt", "Term\tGenes\nA\tRPL5 Q1 RPS3 Q2 ACTB Q3\n", ["Q1", "Q2", "Q3"]),
        ("a.txt", "Term\tGenes\nA\tRPL5;Q1;RPS3;Q2;ACTB;Q3;Q4\n", ["Q1", "Q2", "Q3", "Q4"]),
    ],
)
def test_every_cell_that_is_not_taken_is_named(name, text, left_out, tmp_path):
    found = taken(written(tmp_path, name, text))
    assert (list(found.symbols), found.left_out) == (WANTED, left_out)


def test_panels_that_share_files_parse_each_once_and_again_after_an_edit(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(gene_files, "read_sheets", lambda p: parsed.append(p) or read_sheets(p))
    paths = [written(tmp_path, f"{i}.csv", "gene,set\nRPL5,a\nRPL6,b\n") for i in range(10)]
    for name in "ab":
        for path in paths:
            entry(path, set=name)
    assert len(parsed) == len(paths)
    paths[0].write_text("gene,set\nRPL7,a\n")
    assert entry(paths[0], set="a").file.sheets[""][1] == ["RPL7", "a"]


def test_a_repeated_symbol_needs_its_id(tmp_path):
    assert taken(written(tmp_path, "a.csv", "RPL5\ntbce\n"), WITH_IDS).left_out == ["tbce"]
    both = f"symbol,id\nRPL5,{IDS[0]}\nTBCE,ENSG00000000099\n"
    assert read(written(tmp_path, "a.csv", both), WITH_IDS) == [IDS[0], "ENSG00000000099"]


def warnings_of(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = study(small_table(), ["ols"], panel=path, repeats=1)
    assert sorted(results.tasks.symbol) == sorted(FOUR)
    return " ".join(str(w.message) for w in caught if w.category is ScreenWarning), results


def test_the_warning_says_what_is_wrong_with_each_entry(tmp_path):
    rows = ["PRIVATE title", "RPL55", *FOUR, datetime.date(2026, 9, 2)]
    said, results = warnings_of(workbook(tmp_path / "a.xlsx", genes=rows))
    assert "'RPL55' is not measured; close matches: RPL5" in said
    assert "turned into a date" in said
    assert "PRIVATE title" in said
    assert "leaves out 3 more" in str(results)
    assert "RPL55" not in results.about.text
    assert "PRIVATE" not in results.about.text


def test_no_result_holds_an_entry_that_was_left_out(tmp_path):
    rows = ["gene", *FOUR, [], ["Donor", "age"], ["Privat", 41], datetime.date(1961, 3, 4)]
    said, results = warnings_of(workbook(tmp_path / "a.xlsx", genes=rows))
    for secret in ("Privat", "1961"):
        assert secret in said
        assert secret not in results.about.text + str(results)


def test_a_published_set_runs_on_the_genes_that_are_measured(tmp_path):
    others = [f"OTHER{number}" for number in range(196)]
    said, _ = warnings_of(written(tmp_path, "a.gmt", "\t".join(["S", "TPT1", *others, *FOUR])))
    assert re.findall(r"OTHER\d+", said) == others
    assert "TPT1 is not in the panel, as it stands second" in said


def test_a_row_that_may_be_a_comment_is_warned_of(tmp_path):
    path = written(tmp_path, "a.csv", "fold,gene\n1,RPL5\n#2,RPS3\n3,ACTB\n4,CFL1\n")
    assert "has RPS3 from rows that start with #" in warnings_of(path)[0]


MARKERS = [("PKM", 0, "PKM"), ("RPL5", 0, "RPL5"), ("RPL51", 1, "RPL5")]
MARKERS += [("RPS3", 1, "RPS3"), ("ACTB.1", 1, "ACTB")]
SEVERAL = [
    ("a.gmt", "A\tna\tPKM\tCFL1\nCD81\tna\tRPL5\tRPS3\tACTB\n", "CD81"),
    ("a.csv", "first,PKM,CFL1,\nsecond,RPL5,RPS3,ACTB\n", "second"),
    ("a.csv", ",0,1,2\nup,PKM,CFL1,\ndown,RPL5,RPS3,ACTB\n", "down"),
    ("a.csv", "gs_cat,gs_name,gene\nH,A,PKM\nH,CD81,RPL5\nH,CD81,RPS3\nH,CD81,ACTB\n", "CD81"),
    ("a.csv", "Title\nset,gene\nA,PKM\n,CFL1\nCD81,RPL5\n,RPS3\n,ACTB\n", "CD81"),
    ("a.csv", "Of,What\ngene,cluster\nPKM,0.0\nRPL5,1.0\nRPS3,1.0\nACTB,1.0\n", "1"),
    ("a.csv", "A,,B,,C\nPKM,,RPL5,,SET\nCFL1,,RPS3,,TPT1\n,,ACTB,,\n", "B"),
    ("a.csv", "complex,gene\nA,PKM\nB,RPL5\nB,RPS3\nB,ACTB\n", "B"),
    ("a.csv", "up,down\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", "down"),
    ("a.csv", "A,B,C\nPKM,RPL5,TPT1\nCFL1,RPS3,NA\nNA,ACTB,NA\n", "B"),
    ("a.csv", "UP,DOWN\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", "DOWN"),
    ("a.csv", "other_set,CD81\nPKM,RPL5\nCFL1,RPS3\nTPT1,ACTB\n", "CD81"),
    ("a.csv", "CD81,other_set\nRPL5,PKM\nRPS3,CFL1\nACTB,TPT1\n", "CD81"),
    ("a.csv", "up,down\nQQQ1,RPL5\nPKM,RPS3\n,ACTB\n", "down"),
    ("a.csv", "up,down\nPKM,RPL5\nRPS3,RPS3\n,ACTB\n", "down"),
    ("a.csv", "up,down\nRPL5,RPL5\nRPS3,RPS3\n,ACTB\n", "down"),
    ("a.csv", ",0,1\n0,PKM,RPL5\n1,CFL1,RPS3\n2,TPT1,ACTB\n", "1"),
    ("a.txt", "Term\tP\tGenes\nOne term\t0.1\tPKM;CFL1\nTwo\t0.2\tRPL5;RPS3;ACTB\n", "Two"),
    ("a.txt", "Term\tP\tGenes\nOne\t0.1\tPKM\nTwo\t0.2\tRPL5;RPS3;ACTB\nThree\t1\tSET\n", "Two"),
    ("a.csv", ",p,cluster,gene\n" + "".join(f"{r},0.1,{c},{g}\n" for r, c, g in MARKERS), "1"),
    ("a.txt", "p cluster gene\n" + "".join(f"{r} 0.1 {c} {g}\n" for r, c, g in MARKERS), "1"),
    ("a.csv", "gene,module\nPKM,Module #1\n" + "".join(f"{g},M #2\n" for g in WANTED), "M #2"),
    ("a.csv", "tf,gene\nSET,PKM\nCD81,RPL5\nCD81,RPS3\nSET,CFL1\nCD81,ACTB\n", "CD81"),
    ("a.csv", "cluster,gene\nB,PKM\nT\xa0cell,RPL5\nT cell,RPS3\nT  cell,ACTB\n", "T cell"),
    ("a.csv", "V1,V2\nPKM,RPL5\nCFL1,RPS3\nTPT1,ACTB\n", "V2"),
    ("a.gmx", "A\tB\nna\tna\nPKM\tRPL5\nnull\tRPS3\nnull\tACTB\n", "B"),
    ("a.csv", "Module #,gene\n1,PKM\n2,RPL5\n1,CFL1\n2,RPS3\n2,ACTB\n", "2"),
    ("a.csv", "module,gene\nA,RPL5\n,RPS3\nB,PKM\n,CFL1\nA,ACTB\n", "A"),
    ("a.csv", "module,gene\nA,RPL5\nA,RPS3\nA,ACTB\n,CFL1\nB,PKM\n", "A"),
]


@pytest.mark.parametrize(("name", "text", "wanted"), SEVERAL, ids=range(len(SEVERAL)))
def test_several_sets_are_listed_and_the_key_in_the_message_picks_one(name, text, wanted, tmp_path):
    path = written(tmp_path, name, text)
    with pytest.raises(InputError, match=f"several sets of genes: .*'{wanted}'") as refusal:
        read(path)
    key = re.search(r"Name one with `(\w+)`", str(refusal.value))[1]
    assert read(path, **{key: wanted}) == WANTED
    assert read(path, set=wanted) == WANTED
    with pytest.raises(InputError, match="'nope'"):
        read(path, **{key: "nope"})


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("SET\tna\tPKM\tCFL1\nCD81\tna\tRPL5\tRPS3\tACTB\n", {"set": "CD81"}),
        ("TPT1,CD81\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", {"column": "CD81"}),
        ("CD81,RPL51,TPT1\nRPL5,PKM,PKM\nRPS3,CFL1,\nACTB,,\n", {"column": "CD81"}),
        ("SET,PKM\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", {"column": "2", "set": "CD81"}),
        ("name,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", {"column": "gene"}),
        ("gene,cluster\nRPL5,0\nRPS3,1\nACTB,1\n", {"set": "*"}),
        (
            "gene,group,cluster\nPKM,1,0\nRPL5,1,1\nRPS3,0,1\nACTB,0,1\n",
            {"set_column": "cluster", "set": "1"},
        ),
    ],
)
def test_keys_decide_what_is_refused_without_them(text, keys, tmp_path):
    path = written(tmp_path, "a.csv", text)
    with pytest.raises(InputError, match="several sets of genes"):
        read(path)
    assert read(path, **keys) == WANTED


@pytest.mark.parametrize(
    ("text", "wanted", "key"),
    [
        ("CD81,SET,TPT1\nRPL5,PKM,PKM\nRPS3,CFL1,\n", "CD81", "`column`"),
        ("gene,group,cluster\nPKM,1,0\nRPL5,1,1\nRPS3,0,1\n", "1", "`set_column`"),
    ],
)
def test_a_set_that_could_be_two_is_refused(text, wanted, key, tmp_path):
    with pytest.raises(InputError, match=key):
        read(written(tmp_path, "a.csv", text), set=wanted)


@pytest.mark.parametrize(
    "text",
    ["Genes\nRPL5\nRPS3, ACTB\nCFL1\n", "RPL5, RPS3,\nACTB, CFL1\n", "RPL5\nRPS3;ACTB\nCFL1"],
)
def test_one_list_with_several_genes_on_a_line_loses_none(text, tmp_path):
    path = written(tmp_path, "a.txt", text)
    with pytest.raises(InputError, match=r"all one list, give `set: '\*'`"):
        read(path)
    assert read(path, set="*") == FOUR


def test_a_heading_of_two_lists_names_neither(tmp_path):
    path = written(tmp_path, "a.csv", "Gene,p,,Gene,p\nPKM,1,,RPL5,1\nSET,1,,RPS3,1\n,,,ACTB,1\n")
    for keys in ({}, {"column": "Gene"}, {"set": "Gene"}):
        with pytest.raises(InputError, match="'1', '4'"):
            read(path, **keys)
    assert read(path, column="4") == WANTED


def test_a_merged_cell_names_the_set_of_all_its_rows_and_an_empty_one_is_unclear(tmp_path):
    rows = [["gene", "module"], ["RPL5", "A"], ["RPS3"], ["PKM", "B"], ["SET"], ["ACTB", "A"]]
    path = workbook(tmp_path / "a.xlsx", genes=[[], *([None, *row] for row in rows)])
    with pytest.raises(InputError, match="Write each row's set"):
        read(path, set="B")
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("C3:C4")
    book.active.merge_cells("C5:C6")
    book.save(path)
    assert (read(path, set="A"), read(path, set="B")) == (WANTED, ["PKM", "SET"])


def test_a_subheading_is_not_taken_for_the_name_of_the_whole_column(tmp_path):
    path = written(tmp_path, "a.csv", "Gene,log2FC\nUp\nRPL5,1\nRPS3,2\nDown\nACTB,-1\n")
    with pytest.raises(InputError, match="nothing that `set: Up` could name"):
        read(path, set="Up")


def test_a_heading_is_neither_a_set_nor_a_second_list(tmp_path):
    rows = "A,2.1,PKM/CFL1\nB,1.9,RPL5/RPS3/ACTB\n"
    path = written(tmp_path, "a.csv", f"ID,SET,core_enrichment\n{rows}")
    with pytest.raises(InputError, match=r"several sets of genes: 'A', 'B'\."):
        read(path)
    assert read(path, set="B") == WANTED


@pytest.mark.parametrize("heading", ["Chromosome/scaffold name", "chromosome_name"])
def test_biomarts_chromosomes_are_no_sets(heading, tmp_path):
    assert read(long_table(tmp_path, f"gene,{heading}", "{gene},{value}", "1 1 X X X")) == FIVE


def test_a_note_with_a_hash_loses_no_gene(tmp_path):
    rows = [["note", "gene"], ["ok", "RPL5"], ["# reads low", "RPS3"], ["fine", "ACTB"]]
    found = taken(workbook(tmp_path / "a.xlsx", genes=rows))
    assert (list(found.symbols), found.after_hash) == (WANTED, ["RPS3"])
    assert read(written(tmp_path, "a.txt", "RPL5 #a\nRPS3 #a\nACTB #b\nCFL1 #b\n")) == FOUR


FIVE = ["PKM", "CFL1", *WANTED]


def long_table(folder, header, row, values):
    rows = [row.format(gene=g, value=v) for g, v in zip(FIVE, values.split(), strict=True)]
    return written(folder, "a.csv", "\n".join([header, *rows]))


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("values,ind", "{gene},{value}", "ind"),
        ("p,seurat_clusters,gene", "0.1,{value},{gene}", "seurat_clusters"),
        ("leiden,names", "{value},{gene}", "leiden"),
        ("group,gene,topic_no", "CD81,{gene},{value}", "topic_no"),
    ],
)
@pytest.mark.parametrize("values", ["0 0 1 1 1", "up up down down down"])
def test_blocks_are_sets_under_any_heading(header, row, column, values, tmp_path):
    path = long_table(tmp_path, header, row, values)
    wanted = values.split()[-1]
    with pytest.raises(InputError, match=f"several sets of genes: .*'{wanted}'.*'{column}'"):
        read(path)
    assert read(path, set=wanted) == WANTED


@pytest.mark.parametrize(
    "values",
    ["a a a a a", "1 -1 -1 1 1", "chr1 chr1 chr2 chr2 chr2", "0 0 .5 .5 .5"],
)
@pytest.mark.parametrize("row", ["{gene},{value}", "{value},{gene}"])
def test_what_is_said_of_genes_makes_no_sets(row, values, tmp_path):
    path = long_table(tmp_path, row.format(gene="gene", value="about"), row, values)
    assert read(path) == FIVE


def test_a_genes_guides_are_no_set(tmp_path):
    rows = [f"{gene},{n},guide{n}{i}\n" for n, gene in enumerate(WANTED) for i in range(2)]
    path = written(tmp_path, "a.csv", "gene,entrez,guide_id\n" + "".join(rows))
    assert read(path) == WANTED


@pytest.mark.parametrize("key", ["set", "column"])
@pytest.mark.parametrize("text", ["CD81\nRPL5\nRPS3\nACTB\n", "CD81,RPL5,RPS3,ACTB\n"])
def test_a_key_tells_a_heading_from_a_gene(text, key, tmp_path):
    assert read(written(tmp_path, "a.csv", text), **{key: "CD81"}) == WANTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "gene,note,score\n", "names no genes"),
        ("a.csv", "# nothing\n", "names no genes"),
        ("a.gmt", "A\tna\n", "names no genes"),
        ("a.gmt", "A\tna\tQQQ\n", "names no genes that this screen measures. It has QQQ"),
        ("a.json", '{"S":{"pmid":"1","geneSymbols":["RPL5","RPS3"]}}', "is JSON.*gmt"),
        ("a.txt", '[\n {\n  "genes": ["RPL5"]\n }\n]', "is JSON"),
    ],
)
def test_a_file_without_genes_is_refused(name, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, name, text))


def test_sheets(tmp_path):
    legend = ["The genes, such as RPL5, are on the next sheet"]
    path = workbook(tmp_path / "a.xlsx", legend=legend, hidden=["PKM"], S2=["gene", *WANTED])
    assert read(path) == WANTED
    long = [["gene", "cluster"], ["PKM", 0], *([gene, 3] for gene in WANTED)]
    workbook(path, old=["PKM", "CFL1"], S2=["gene", *WANTED], S3=long)
    with pytest.raises(InputError, match=r"genes: 'old', 'S2', 'S3'. Name one with `sheet`"):
        read(path)
    for keys in ({"sheet": "S2"}, {"set": "S2"}, {"set": "S3: 3"}, {"sheet": "s3", "set": 3}):
        assert read(path, **keys) == WANTED


def private_workbook(folder, donors=7000):
    genes = [["gene", "note"], *([gene, "PRIVATE note"] for gene in FOUR)]
    return workbook(folder / "a.xlsx", genes=genes, donors=[f"PRIVATE{n}" for n in range(donors)])


def test_results_hold_the_genes_taken_and_the_hash_alone(tmp_path):
    path = private_workbook(tmp_path)
    assert entry(path).size == 5
    said, results = warnings_of(path)
    panel = results.about.source["panel"]
    assert (said, sorted(panel), panel["genes"]) == ("", ["genes", "sha256"], sorted(FOUR))
    assert "PRIVATE" not in results.about.text


@pytest.mark.slow
def test_the_workflow_keeps_nothing_else_of_a_workbook_and_fits_again_only_for_its_genes(tmp_path):
    small_table().to_csv(tmp_path / "cells.csv", index=False)
    panels = {"mine": {"path": str(path := private_workbook(tmp_path)), "sheet": "genes"}}
    run = Run(tmp_path, QUICK | {"dataset": "cells.csv", "panel": "mine", "panels": panels})
    run()
    files = [file for file in tmp_path.rglob("*") if file.is_file() and file != path]
    assert [file for file in files if b"PRIVATE" in file.read_bytes()] == []
    assert (tmp_path / "results/cells/mine/work/predictors/1of1.npz").exists()
    private_workbook(tmp_path, donors=3)
    assert set(jobs(run("answer", "--dry-run"))) - {"answer"} == {"summarise"}


def test_a_file_lends_its_symbols_to_data_that_have_none(tmp_path):
    only_ids = Genes(tuple(IDS), tuple(IDS))
    path = written(tmp_path, "a.csv", f"id,symbol\n{IDS[0]},RPL5\n{IDS[1]},RPS3\n")
    assert taken(path, only_ids).symbols == {IDS[0]: "RPL5", IDS[1]: "RPS3"}
    path = written(tmp_path, "a.csv", f"name,ensembl_gene\nCD81,{IDS[0]}\nCD81,{IDS[1]}\n")
    assert taken(path, only_ids).symbols == {IDS[0]: "", IDS[1]: ""}


def test_row_numbers_are_no_genes_where_ids_are_numbers(tmp_path):
    numbered = Genes(tuple(map(str, range(len(SYMBOLS)))), SYMBOLS)
    path = written(tmp_path, "a.csv", ",gene\n0,PKM\n1,CFL1\n2,TPT1\n")
    assert read(path, numbered) == ["3", "4", "5"]
    assert read(written(tmp_path, "a.csv", "id\n3\n4\n5\n"), numbered) == ["3", "4", "5"]


def test_comments_and_the_other_sets_of_a_gmt_file_decide_nothing(tmp_path):
    def keys(text):
        return entry(written(tmp_path, "a.gmt", text), set="B").deciding_keys

    first = keys("A\tna\tPKM\nB\tna\tRPL5\n")
    assert keys("# new\nA\tna\tCFL1\nB\tna\tRPL5\n") == first != keys("B\tna\tRPS3\n")


def test_run_study_takes_a_set(tmp_path):
    path = written(tmp_path, "a.gmt", "A\tna\tTPT1\nPKM\tna\tRPL5\tRPS3\tACTB\tCFL1\n")
    results = study(small_table(), ["ols"], panel={"path": path, "set": "PKM"})
    assert sorted(results.tasks.symbol) == sorted(FOUR)


def measured_in(path):
    symbols = robid.load_screen(path).uns["robid"]["measured"]["symbol"]
    return Genes(tuple(symbols), tuple(symbols))


@needs_data
def test_the_exported_cases():
    folder = DATA / "predict_cases"
    genes = measured_in(folder / "train.h5ad")
    with (folder / "cases.tsv").open() as file:
        cases = [row for row in csv.reader(file, delimiter="\t") if row[2].startswith("the panel")]
    assert cases
    for name, *_ in cases:
        found = taken(folder / name, genes)
        assert list(found.symbols) == ["RPL5", "RPS3", "AARS1", "EIF3E", "GATA1"], name


@needs_data
def test_the_cases_of_layouts():
    folder = DATA / "layout_cases"
    genes = measured_in(DATA / "cases/clean.h5ad")
    five = ["C1orf43", "RPL5", "RPS3", "EIF3E", "CD81"]
    names = ["comment_after_first.grp", "null_padding.gmx", "hash_in_cell.csv", "other_sheet.xlsx"]
    for name in names:
        assert read(folder / name, genes) == five, name
    partly = taken(folder / "partly_measured.gmt", genes)
    assert (list(partly.symbols), partly.left_out) == (five, ["VEGFA", "CA9"])
    with pytest.raises(InputError, match="'Module #1', 'Module #2'"):
        read(folder / "hash_in_set.csv", genes)

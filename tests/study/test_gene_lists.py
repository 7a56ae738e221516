"""Single gene lists, as people and other tools save them."""

import csv

import pytest

import robid
from robid.errors import InputError
from robid.files.text import read_text
from robid.screens.read.genes import Genes
from tests.screens.files import IDS
from tests.study.gene_lists import (
    FOUR,
    SYMBOLS,
    WANTED,
    WITH_IDS,
    read,
    taken,
    workbook,
    written,
)
from tests.support import DATA, needs_data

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
    ("a.csv", "PKM\n\nGene,log2FC\nRPL5,1\nRPS3,2\nACTB,3\n"),
    ("a.csv", "PKM/CFL1 targets\n\nGene,log2FC\nRPL5,1\nRPS3,2\nACTB,3\n"),
    ("a.txt", "RPL5  # large\nRPS3  # binds PKM\nACTB # like CFL1, SET\n"),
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
        b"id\tsymbol\nENSG00000000001\t\nENSG00000000002\tRPS3\nENSG00000000003\tACTB\n",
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
        ("a.csv", "genes,RPL5,RPS3,ACTB\n", ["genes"]),
        ("a.csv", "gene,RPL5,RPS3,ACTB\nscore,1.5,2,3\n", ["gene", "score", "1.5", "2", "3"]),
        ("a.csv", "top2,top3\nRPL5,RPL5\nRPS3,RPS3\n,ACTB\n", ["top3"]),
        ("a.csv", "RPL55,1\nRPL5,2\nRPS3,2\nACTB,3\n", ["RPL55"]),
        ("a.csv", "Actbb\nRPL5\nRPS3\nACTB\n", ["Actbb"]),
        ("a.txt", "PKM/CFL1 targets\nRPL5\nRPS3\nACTB\n", ["PKM/CFL1 targets"]),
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


def test_a_typed_list_names_the_entries_in_columns_without_a_measured_gene(tmp_path):
    assert taken(written(tmp_path, "a.txt", "RPL5, RSP3, MYK")).left_out == ["RSP3", "MYK"]
    found = taken(written(tmp_path, "a.txt", "RPL5, RPS3, XIST,\nACTB, Q1, Q2"), column="*")
    assert (list(found.symbols), found.left_out) == (WANTED, ["XIST", "Q1", "Q2"])


def test_a_repeated_symbol_needs_its_id(tmp_path):
    assert taken(written(tmp_path, "a.csv", "RPL5\ntbce\n"), WITH_IDS).left_out == ["tbce"]
    both = f"symbol,id\nRPL5,{IDS[0]}\nTBCE,ENSG00000000099\n"
    assert read(written(tmp_path, "a.csv", both), WITH_IDS) == [IDS[0], "ENSG00000000099"]


@pytest.mark.parametrize("heading", ["id", ""])
def test_ids_and_symbols_that_each_have_a_gene_of_their_own_lose_neither(heading, tmp_path):
    rows = f"{IDS[0]},,0\n,RPS3,1\n{IDS[2]},ACTB,0\n"
    path = written(tmp_path, "a.csv", f"{heading},symbol,p\n{rows}")
    with pytest.raises(InputError, match=r"'symbol'.* give `column: '\*'`"):
        read(path, WITH_IDS)
    assert read(path, WITH_IDS, column="*") == IDS[:3]


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("A: RPL5, RPS3\nB: PKM, SET", ["A: RPL5", "B: PKM"]),
        ("A = ['PKM', 'SET', 'RPS3']", ["A = ['PKM"]),
        ("c(PKM, SET, RPS3, Q)", ["c(PKM", "Q)"]),
    ],
)
def test_a_gene_that_is_joined_to_a_label_is_named(text, joined, tmp_path):
    path = written(tmp_path, "a.txt", text)
    if "\n" in text:
        with pytest.raises(InputError, match=r"all one list, give `column: '\*'`"):
            read(path)
    found = taken(path, **({"column": "*"} if "\n" in text else {}))
    assert (set(found.symbols), found.left_out) == ({"RPS3", "SET"}, joined)


def test_a_note_that_ends_in_a_gene_needs_the_column(tmp_path):
    path = written(tmp_path, "a.csv", "what,hits\nKO: PKM,RPL5;RPS3\nKO: SET,ACTB\n")
    with pytest.raises(InputError, match="Name one with `column`"):
        read(path)
    assert read(path, column="hits") == WANTED


def test_a_note_with_a_hash_loses_no_gene(tmp_path):
    rows = [["note", "gene"], ["ok", "RPL5"], ["# reads low", "RPS3"], ["fine", "ACTB"]]
    assert read(workbook(tmp_path / "a.xlsx", genes=rows)) == WANTED
    assert read(written(tmp_path, "a.txt", "RPL5 #a\nRPS3 #a\nACTB #b\nCFL1 #b\n")) == FOUR


@pytest.mark.parametrize("key", ["set", "column"])
def test_a_key_tells_a_heading_from_a_gene(key, tmp_path):
    assert read(written(tmp_path, "a.csv", "CD81\nRPL5\nRPS3\nACTB\n"), **{key: "CD81"}) == WANTED


@pytest.mark.parametrize("gene", ["IDS", "Ids"])
def test_a_first_gene_that_reads_like_a_heading_is_kept(gene, tmp_path):
    genes = Genes((gene, *WANTED), (gene, *WANTED))
    assert read(written(tmp_path, "a.txt", "\n".join(genes.ids)), genes) == [gene, *WANTED]
    assert read(written(tmp_path, "a.txt", "\n".join(["IDs", *WANTED])), genes) == WANTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "gene,note,score\n", "names no genes"),
        ("a.csv", "# nothing\n", "names no genes"),
        ("a.grp", "", "names no genes. Write one gene on each line"),
        ("a.grp", "# nothing\n", "names no genes. Write one gene on each line"),
        ("a.csv", ",CD81\n0,QQQ\n", "names no genes"),
        ("a.gmt", "A\tna\n", "names no genes"),
        ("a.gmt", "A\tna\tQQQ\n", "names no genes that this screen measures. It has QQQ"),
        ("a.json", '{"S":{"pmid":"1","geneSymbols":["RPL5","RPS3"]}}', "is JSON.*gmt"),
        ("a.txt", '[\n {\n  "genes": ["RPL5"]\n }\n]', "is JSON"),
    ],
)
def test_a_file_without_genes_is_refused(name, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, name, text))


def test_a_file_lends_its_symbols_to_data_that_have_none(tmp_path):
    only_ids = Genes(tuple(IDS), tuple(IDS))
    path = written(tmp_path, "a.csv", f"id,symbol\n{IDS[0]},RPL5\n{IDS[1]},RPS3\n")
    assert taken(path, only_ids).symbols == {IDS[0]: "RPL5", IDS[1]: "RPS3"}
    path = written(tmp_path, "a.csv", f"name,ensembl_gene\nCD81,{IDS[0]}\nCD81,{IDS[1]}\n")
    assert taken(path, only_ids).symbols == {IDS[0]: "", IDS[1]: ""}


def test_several_ids_in_one_cell_do_not_get_the_name_of_their_row(tmp_path):
    path = written(tmp_path, "a.tsv", f"name\tgenes\nHypoxia\t{IDS[0]};{IDS[1]}\n")
    assert taken(path, Genes(tuple(IDS), tuple(IDS))).symbols == {IDS[0]: "", IDS[1]: ""}


def test_row_numbers_are_no_genes_where_ids_are_numbers(tmp_path):
    numbered = Genes(tuple(map(str, range(len(SYMBOLS)))), SYMBOLS)
    path = written(tmp_path, "a.csv", ",gene\n0,PKM\n1,CFL1\n2,TPT1\n")
    assert read(path, numbered) == ["3", "4", "5"]
    assert read(written(tmp_path, "a.csv", "id\n3\n4\n5\n"), numbered) == ["3", "4", "5"]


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

"""Files with several sets of genes, and the keys that pick one."""

import random
import re
from contextlib import suppress

import openpyxl
import pytest

from robid.errors import InputError
from robid.screens.read.genes import Genes
from tests.screens.files import small_table
from tests.study.gene_lists import FOUR, WANTED, read, taken, workbook, written
from tests.study.studies import study

KEYS = ("column", "set", "set_column")
MARKERS = [("PKM", 0, "PKM"), ("RPL5", 0, "RPL5"), ("RPL51", 1, "RPL5")]
MARKERS += [("RPS3", 1, "RPS3"), ("ACTB.1", 1, "ACTB")]
SEVERAL = [
    ("a.csv", "first,PKM,CFL1,\nsecond,RPL5,RPS3,ACTB\n", "second"),
    ("a.txt", "One term\t\tPKM\tCFL1\t\nTwo\t\tRPL5\tRPS3\tACTB\t\n", "Two"),
    ("a.csv", ",Cluster,geneID\n1,up,PKM/CFL1/SET\n2,down,RPL5/RPS3\n3,down,ACTB\n", "down"),
    *(
        ("a.csv", f"gene,{heading}\nRPL5,b\nPKM,a\nRPS3,b\nSET,a\nACTB,b\n", "b")
        for heading in ("moduleColor", "seurat_clusters", "leiden")
    ),
    ("a.gmt", "A\tna\tPKM\tCFL1\nCD81\tna\tRPL5\tRPS3\tACTB\n", "CD81"),
    ("a.csv", "gs_cat,gs_name,gene\nH,A,PKM\nH,CD81,RPL5\nH,CD81,RPS3\nH,CD81,ACTB\n", "CD81"),
    ("a.csv", "Title\nset,gene\nA,PKM\nA,CFL1\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", "CD81"),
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
    ("a.csv", "Gene,p,Gene.1,p.1\nPKM,1,RPL5,1\nCFL1,1,RPS3,1\nTPT1,1,ACTB,1\n", "Gene.1"),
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
        (",0,1,2\nup,PKM,CFL1,\ndown,RPL5,RPS3,ACTB\n", {"set": "down"}),
        (",cluster\nPKM,0\nRPL5,1\nRPS3,1\nACTB,1\n", {"set": "1"}),
        ("TPT1,CD81\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", {"column": "CD81"}),
        ("TPT1,CD81\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", {"column": "cd81"}),
        ("CD81,RPL51,TPT1\nRPL5,PKM,PKM\nRPS3,CFL1,\nACTB,,\n", {"column": "CD81"}),
        ("SET,PKM\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", {"column": "2", "set": "CD81"}),
        ("name,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", {"column": "gene"}),
        ('name,genes\nCD81,"RPL5,RPS3,ACTB"\n', {"column": "genes"}),
        (",TPT1,CD81\n0,PKM,RPL5\n1,CFL1,RPS3\n2,SET,ACTB\n", {"column": "CD81"}),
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
    with pytest.raises(InputError, match=r"all one list, give `column: '\*'`"):
        read(path)
    assert read(path, column="*") == FOUR


def test_a_heading_of_two_lists_names_neither(tmp_path):
    path = written(tmp_path, "a.csv", "Gene,p,,Gene,p\nPKM,1,,RPL5,1\nSET,1,,RPS3,1\n,,,ACTB,1\n")
    for keys in ({}, {"column": "Gene"}):
        with pytest.raises(InputError, match="'column 4'"):
            read(path, **keys)
    assert read(path, column="4") == read(path, column="column 4") == WANTED


def test_a_cluster_without_measured_genes_is_not_replaced_by_the_column_of_its_number(tmp_path):
    path = written(tmp_path, "a.csv", "0,1\nRPL5,QQQ\nRPS3,XIST\n")
    with pytest.raises(InputError, match=r"names no genes .* QQQ, XIST"):
        read(path, column="1")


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


@pytest.mark.parametrize("heading", ["module", "complex"])
def test_an_outline_is_refused_until_each_row_has_its_set(heading, tmp_path):
    text = f"{heading},gene\nA,QQQ\n,PKM\n,CFL1\nB,RPL5\n,RPS3\n,ACTB\n"
    path = written(tmp_path, "a.csv", text)
    with pytest.raises(InputError, match="several sets of genes"):
        read(path)
    with pytest.raises(InputError, match="Write each row's set"):
        read(path, set="B")
    text = text.replace(",RPS3\n,", "B,RPS3\nB,")
    assert read(written(tmp_path, "a.csv", text), set="B") == WANTED


@pytest.mark.parametrize(
    ("text", "name", "keys"),
    [
        # Row numbers, which are not taken for clusters.
        (",0,1\n0,PKM,RPL5\n1,CFL1,RPS3\n2,TPT1,ACTB\n", "1", {"column": "1"}),
        (",0_n,1_n\n0,PKM,RPL5\n1,CFL1,RPS3\n2,TPT1,ACTB\n", "1", {"column": "1_n"}),
        (
            ",0,1,2\n0,PKM,CFL1,TPT1\n1,RPL5,RPS3,ACTB\n",
            "1",
            {"set_column": "column 1", "set": "1"},
        ),
        # Sets that are named after a gene.
        ("CD81,RPL5,RPS3,ACTB\n", "CD81", {"set_column": "1", "set": "CD81"}),
        ("TPT1\tna\tPKM\nCD81\tna\tRPL5\tRPS3\tACTB\n", "CD81", {"set_column": "1", "set": "CD81"}),
        ("CD81,RPL51,TPT1\nRPL5,PKM,PKM\nRPS3,CFL1,\nACTB\n", "CD81", {"column": "CD81"}),
        ("gene\nRPL5\nRPS3\nACTB\n", "CD81", {}),
    ],
)
def test_each_remedy_for_a_set_that_is_in_no_column_of_sets(text, name, keys, tmp_path):
    path = written(tmp_path, "a.csv", text)
    with pytest.raises(InputError, match=r"with `set_column`.* as `column`.* remove `set`"):
        read(path, set=name)
    assert read(path, **keys) == WANTED


def test_a_subheading_is_not_taken_for_the_name_of_the_whole_column(tmp_path):
    path = written(tmp_path, "a.csv", "Gene,log2FC\nUp\nRPL5,1\nRPS3,2\nDown\nACTB,-1\n")
    with pytest.raises(InputError, match="no column 'Up'"):
        read(path, set="Up")


def test_a_table_of_enriched_terms_is_read_by_following_each_refusal(tmp_path):
    genes = Genes((*FIVE, "NES"), (*FIVE, "NES"))  # a gene, and the heading of GSEA's score
    rows = "A,2.1,PKM/CFL1\nB,1.9,RPL5/RPS3/ACTB\n"
    path = written(tmp_path, "a.csv", f"ID,NES,core_enrichment\n{rows}")
    assert list(taken(path, genes, set="B").symbols) == WANTED
    with pytest.raises(InputError, match=r"several sets of genes: 'A', 'B'\. Name one with `set`"):
        read(path, genes, column="core_enrichment")
    assert read(path, genes, column="core_enrichment", set="B") == WANTED


def test_the_heading_of_gseas_score_is_no_gene(tmp_path):
    genes = Genes((*FIVE, "NES"), (*FIVE, "NES"))
    path = written(tmp_path, "a.csv", "pathway,NES,edge\nA,2.1,PKM|CFL1\nB,1.9,RPL5|RPS3|ACTB\n")
    assert read(path, genes, set="*") == FIVE
    assert read(written(tmp_path, "a.csv", "NES,2.1\nPKM,1.9\n"), genes) == ["NES", "PKM"]


@pytest.mark.parametrize("heading", ["Chromosome/scaffold name", "chromosome_name"])
def test_biomarts_chromosomes_are_no_sets(heading, tmp_path):
    assert read(long_table(tmp_path, f"gene,{heading}", "{gene},{value}", "1 1 X X X")) == FIVE


FIVE = ["PKM", "CFL1", *WANTED]


def long_table(folder, header, row, values):
    rows = [row.format(gene=g, value=v) for g, v in zip(FIVE, values.split(), strict=True)]
    return written(folder, "a.csv", "\n".join([header, *rows]))


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("values,ind", "{gene},{value}", "ind"),
        ("p,snn_res,gene", "0.1,{value},{gene}", "snn_res"),
        ("kmeans,names", "{value},{gene}", "kmeans"),
        ("group,gene,topic_no", "CD81,{gene},{value}", "topic_no"),
    ],
)
@pytest.mark.parametrize("values", ["0 0 1 1 1", "up up down down down", "E12 E12 E14 E14 E14"])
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


def test_the_keys_on_any_table_give_its_genes_or_a_refusal(tmp_path):
    rng = random.Random(0)
    words = [*FIVE, "QQQ", "gene", "cluster", "x", "0", "1", "2", "", "NA", "#N/A", "RPL5;PKM"]
    read_tables = 0
    for _ in range(500):
        rows = [rng.choices(words, k=rng.randint(1, 3)) for _ in range(rng.randint(1, 5))]
        text = "\n".join(map(",".join, rows))
        keys = {key: rng.choice([*words[:12], "*"]) for key in KEYS if rng.random() < 0.2}
        with suppress(InputError):
            found = taken(written(tmp_path, "a.csv", text), **keys)
            assert found.symbols, text
            assert all(gene in text for gene in found.symbols), text
            assert not set(found.left_out) & set(FIVE), text
            read_tables += 1
    assert read_tables > 50


def test_sheets(tmp_path):
    legend = ["The genes, such as RPL5, are on the next sheet"]
    path = workbook(tmp_path / "a.xlsx", legend=legend, hidden=["PKM"], S2=["gene", *WANTED])
    assert read(path) == WANTED
    long = [["gene", "cluster"], ["PKM", 0], *([gene, 3] for gene in WANTED)]
    workbook(path, old=["PKM", "CFL1"], S2=["gene", *WANTED], S3=long)
    for keys in ({}, {"set": "S2"}, {"set": "S3: 3"}):
        with pytest.raises(InputError, match=r"genes: 'old', 'S2', 'S3'. Name one with `sheet`"):
            read(path, **keys)
    with pytest.raises(InputError, match="remove `set`"):
        read(path, sheet="S2", set="S2")
    for keys in ({"sheet": "S2"}, {"sheet": "s3", "set": 3}):
        assert read(path, **keys) == WANTED


def test_run_study_takes_a_set(tmp_path):
    path = written(tmp_path, "a.gmt", "A\tna\tTPT1\nPKM\tna\tRPL5\tRPS3\tACTB\tCFL1\n")
    results = study(small_table(), ["ols"], panel={"path": path, "set": "PKM"})
    assert sorted(results.tasks.symbol) == sorted(FOUR)

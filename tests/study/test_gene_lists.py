"""Gene lists as other tools export them, and files with several sets."""

import csv

import openpyxl
import pytest

import robid
from robid.errors import InputError
from robid.screens.read.genes import Genes
from tests.screens.files import IDS, small_table
from tests.study.studies import study
from tests.study.test_panels import definition, read
from tests.support import DATA, needs_data

SYMBOLS = ("RPL5", "RPS3", "ACTB", "PKM", "CFL1", "TPT1", "CD81", "SET", "RPL51")
PLAIN = Genes(SYMBOLS, SYMBOLS)
WANTED = ["RPL5", "RPS3", "ACTB"]


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


ONE_SET = [
    ("a.gmt", "CD81\t\tRPL5\tRPS3\tACTB\t\n"),
    ("a.GMT", "CD81\tPKM\tRPL5\tRPS3\tACTB\r\n\r\n"),
    ("a.gmt", "S\t\tRPL5,1.0\tRPS3,-0.5\tACTB,1e-3\t\n"),
    ("a.txt", "S\t\tRPL5,1.0\tRPS3,-0.5\tACTB,1e-3\t\n"),
    ("a.gmx", "CD81\nna\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "CD81\n# https://example.org/CD81\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "CD81\n> Genes that follow it\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "#CD81\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "CD81_UP\nRPL5\nRPS3\nACTB\n"),
    ("a.grp", "RPL5\nRPS3\nACTB\n"),
    ("a.txt", "['RPL5', 'RPS3', 'ACTB']\n"),
    ("a.csv", 'name,genes\nCD81,"RPL5,RPS3,ACTB"\n'),
    ("a.csv", ",CD81\n0,RPL5\n1,RPS3\n2,ACTB\n"),
    ("a.csv", "name,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n"),
    ("a.csv", "gene,gs_id,gs_name\nRPL5,M1,CD81\nRPS3,M1,CD81\nACTB,M1,CD81\n"),
    ("a.txt", "CD81\tna\tRPL5\tRPS3\tACTB\n"),
    ("a.txt", "MY_SET\thttps://example.org\tRPL5\tRPS3\tACTB\n"),
    ("a.txt", "Term\tOverlap\tP-value\tGenes\nSome term\t3/100\t0.001\tRPL5;RPS3;ACTB\n"),
    ("a.txt", "ID\tDescription\tgeneID\tCount\nGO:1\tsome term\tRPL5/RPS3/ACTB\t3\n"),
    ("a.txt", "RPL5 RPS3\nACTB\n"),
    ("a.txt", "RPL5, RPS3, ACTB,\nRPL5, RPS3\n"),
    ("a.txt", "'RPL5', 'RPS3', 'ACTB'\n"),
    ("a.csv", "gs_name,gene_symbol,entrez\nCD81,RPL5,1\nCD81,RPS3,2\nCD81,ACTB,3\n"),
    ("a.csv", "gene,set\nRPL5,CD81\nRPS3,CD81\nACTB,CD81\n"),
    ("a.csv", "regulator,gene\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n"),
    ("a.csv", "CD81,RPL5\nCD81,RPS3\nCD81,ACTB\n"),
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
    ("a.txt", '"avg_log2FC"\n"RPL5" 1.5\n"RPS3" 1\n"ACTB" 2\n'),
]


@pytest.mark.parametrize(("name", "text"), ONE_SET, ids=range(len(ONE_SET)))
def test_one_set(name, text, tmp_path):
    assert list(read(written(tmp_path, name, text), PLAIN)) == WANTED


MARKERS = [("PKM", 0, "PKM"), ("RPL5", 0, "RPL5"), ("RPL51", 1, "RPL5")]
MARKERS += [("RPS3", 1, "RPS3"), ("ACTB.1", 1, "ACTB")]
SEVERAL = [
    ("a.gmt", "A\tna\tPKM\tCFL1\nCD81\tna\tRPL5\tRPS3\tACTB\n", "CD81"),
    ("a.txt", "SET\tna\tPKM\tCFL1\nCD81\tna\tRPL5\tRPS3\tACTB\n", "CD81"),
    ("a.csv", "first,PKM,CFL1,\nsecond,RPL5,RPS3,ACTB\n", "second"),
    ("a.csv", ",0,1,2\nup,PKM,CFL1,\ndown,RPL5,RPS3,ACTB\n", "down"),
    ("a.csv", "gs_cat,gs_name,gene\nH,A,PKM\nH,CD81,RPL5\nH,CD81,RPS3\nH,CD81,ACTB\n", "CD81"),
    ("a.csv", "Title\nset,gene\nA,PKM\n,CFL1\nCD81,RPL5\n,RPS3\n,ACTB\n", "CD81"),
    ("a.csv", "Of,What\ngene,cluster\nPKM,0.0\nRPL5,1.0\nRPS3,1.0\nACTB,1.0\n", "1"),
    ("a.csv", "A,,B,,C\nPKM,,RPL5,,SET\nCFL1,,RPS3,,TPT1\n,,ACTB,,\n", "B"),
    ("a.csv", "complex,gene\nA,PKM\nB,RPL5\nB,RPS3\nB,ACTB\n", "B"),
    ("a.csv", "SET,PKM\nCD81,RPL5\nCD81,RPS3\nCD81,ACTB\n", "CD81"),
    ("a.csv", "up,down\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", "down"),
    ("a.csv", "A,B,C\nPKM,RPL5,TPT1\nCFL1,RPS3,NA\nNA,ACTB,NA\n", "B"),
    ("a.csv", "UP,DOWN\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", "DOWN"),
    ("a.csv", "SET,CD81\nPKM,RPL5\nCFL1,RPS3\n,ACTB\n", "CD81"),
    ("a.csv", "CD81,SET,TPT1\nRPL5,PKM,PKM\nRPS3,CFL1,\nACTB,,\n", "CD81"),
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
]


@pytest.mark.parametrize(("name", "text", "wanted"), SEVERAL, ids=range(len(SEVERAL)))
def test_several_sets_are_listed_and_one_can_be_named(name, text, wanted, tmp_path):
    path = written(tmp_path, name, text)
    with pytest.raises(InputError, match=f"several sets of genes: .*'{wanted}'"):
        read(path, PLAIN)
    with pytest.raises(InputError, match=f"no set 'nope', but these: .*'{wanted}'"):
        read(path, PLAIN, "nope")
    assert list(read(path, PLAIN, wanted)) == WANTED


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
    with pytest.raises(InputError, match=f"several sets of genes: .*'{column}: {wanted}'"):
        read(path, PLAIN)
    assert list(read(path, PLAIN, wanted)) == WANTED


@pytest.mark.parametrize(
    "values",
    ["a a a a a", "up down up up down", "1 -1 -1 1 1", "chr1 chr1 chr2 chr2 chr2", "0 0 .5 .5 .5"],
)
@pytest.mark.parametrize("row", ["{gene},{value}", "{value},{gene}"])
def test_what_is_said_of_genes_makes_no_sets(row, values, tmp_path):
    path = long_table(tmp_path, row.format(gene="gene", value="about"), row, values)
    assert list(read(path, PLAIN)) == FIVE


def test_a_genes_guides_are_no_set(tmp_path):
    rows = [f"{gene},{n},guide{n}{i}\n" for n, gene in enumerate(WANTED) for i in range(2)]
    path = written(tmp_path, "a.csv", "gene,entrez,guide_id\n" + "".join(rows))
    assert list(read(path, PLAIN)) == WANTED


def test_a_description_that_names_a_gene_is_warned_of(tmp_path):
    def run(description):
        path = written(tmp_path, "a.gmt", f"PKM\t{description}\tRPL5\tRPS3\tACTB\tCFL1\n")
        study(small_table(), ["ols"], panel=path)
        return definition(path)

    with pytest.warns(UserWarning, match="TPT1 is not in the panel"):
        run("TPT1")
    assert run("PKM") == {"genes": [*WANTED, "CFL1"]}


@pytest.mark.parametrize("text", ["CD81\nRPL5\nRPS3\nACTB\n", "CD81,RPL5,RPS3,ACTB\n"])
def test_set_tells_a_heading_from_a_gene(text, tmp_path):
    assert list(read(written(tmp_path, "a.csv", text), PLAIN, "CD81")) == WANTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "gene,note,score\n", "names no genes"),
        ("a.json", '{"S":{"pmid":"1","geneSymbols":["RPL5","RPS3"]}}', "is JSON.*gmt"),
        ("a.txt", '[\n {\n  "genes": ["RPL5"]\n }\n]', "is JSON"),
        ("a.gmt", "A\tna\n", "names no genes"),
        ("a.gmt", "A\tna\tQQQ_X\tRPL5\tRPS3\n", "'QQQ_X' is not measured"),
        ("a.grp", "CD81\n# mine\nRPL5\nRPS3\n", "the set's name or its first gene"),
        ("a.csv", "RPL55,RPS3,ACTB\n", "'RPL55' is not measured"),
        ("a.csv", "RPL5,Qqq,RPS3,ACTB\n", "'Qqq' is not measured"),
        ("a.csv", "RPL5,RPS3,ACTB\nQQQ\n", "'QQQ' is not measured"),
        ("a.csv", "RPL55,1\nRPS3,2\nACTB,3\n", "'RPL55' is not measured"),
        ("a.csv", "gene\nribosomal protein L5\nRPS3\n", "L5' is not measured"),
        ("a.csv", "RPL5,,RPS3,ACTB\n", "a set's name or a gene"),
        ("a.csv", "RPL55,RPS3\n", "'RPL55' is not measured"),
        ("a.csv", "Mine: RPL5, RPS3, ACTB\n", "'Mine: RPL5' is not measured"),
        ("a.csv", "Actbb\nRPS3\n", "'Actbb' is not measured"),
        ("a.csv", "gene\nRPS3\n2.09\n", "not measured"),
        ("a.txt", "A\tna\tRPL55\tRPS3\tACTB\n", "'RPL55' is not measured"),
    ],
)
def test_no_gene_is_lost_silently(name, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, name, text), PLAIN)


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["The genes, such as RPL5, are on the next sheet"])
    for name, genes in {"old": ["PKM", "CFL1"], "CD81": WANTED}.items():
        sheet = book.create_sheet(name)
        for gene in ["gene", *genes]:
            sheet.append([gene])
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sets of genes: 'old', 'CD81'"):
        read(path, PLAIN)
    assert list(read(path, PLAIN, "CD81")) == WANTED
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert list(read(path, PLAIN)) == WANTED


def test_a_sets_name_is_no_symbol(tmp_path):
    path = written(tmp_path, "a.csv", f"gs_name,ensembl_gene\nCD81,{IDS[0]}\nCD81,{IDS[1]}\n")
    assert read(path, Genes(tuple(IDS), tuple(IDS))) == {IDS[0]: "", IDS[1]: ""}


def test_symbols_serve_where_msigdbr_has_further_ids_for_them(tmp_path):
    rows = [("RPL5", IDS[0]), ("RPL5", "ENSG00000999999"), ("RPS3", IDS[1])]
    text = "gene_symbol,ensembl_gene\n" + "\n".join(map(",".join, rows))
    assert list(read(written(tmp_path, "a.csv", text))) == IDS[:2]


def test_row_numbers_are_no_genes_where_ids_are_numbers(tmp_path):
    numbered = Genes(tuple(map(str, range(len(SYMBOLS)))), SYMBOLS)
    path = written(tmp_path, "a.csv", ",gene\n0,PKM\n1,CFL1\n2,TPT1\n")
    assert list(read(path, numbered)) == ["3", "4", "5"]
    assert list(read(written(tmp_path, "a.csv", "id\n3\n4\n5\n"), numbered)) == ["3", "4", "5"]


def test_other_sets_and_measurements_rerun_nothing(tmp_path):
    def of(other, p):
        text = f"cluster,gene,p\n0,{other},0.5\n1,RPL5,{p}\n1,RPS3,{p}\n"
        return definition(written(tmp_path, "a.csv", text), "1")

    assert of("PKM", 0.1) == of("CFL1", 1e-9)


def test_run_study_takes_a_set(tmp_path):
    path = written(tmp_path, "a.gmt", "A\tna\tTPT1\nPKM\tna\tRPL5\tRPS3\tACTB\tCFL1\n")
    panels = {"mine": {"path": path, "set": "PKM"}}
    results = study(small_table(), ["ols"], panel="mine", panels=panels)
    assert sorted(results.tasks.symbol) == ["ACTB", "CFL1", "RPL5", "RPS3"]


@needs_data
def test_the_exported_cases():
    folder = DATA / "predict_cases"
    genes = robid.load_screen(folder / "train.h5ad").uns["robid"]["measured"]["symbol"]
    with (folder / "cases.tsv").open() as file:
        cases = [row for row in csv.reader(file, delimiter="\t") if row[2].startswith("the panel")]
    assert cases
    for name, *_ in cases:
        found = read(folder / name, Genes(tuple(genes.index), tuple(genes)))
        assert list(genes[list(found)]) == ["RPL5", "RPS3", "AARS1", "EIF3E", "GATA1"], name

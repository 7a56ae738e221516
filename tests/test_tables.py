import pandas as pd
import pytest

from robid.files.writing import atomic
from robid.tables import read_tsv, write_tsv


def test_text_stays_text_in_a_spreadsheet_and_reads_back(tmp_path):
    names = ["=1+1", "+A", "-A", "@SUM(A1)", " =1", "'quoted", "NA", "007", "A-B"]
    table = pd.DataFrame({"target": names, "mse": -1.5})
    write_tsv(tmp_path / "t.tsv", table)
    lines = (tmp_path / "t.tsv").read_text().splitlines()[1:]
    assert lines == [f"{chr(39) * (i < 6)}{name}\t-1.5" for i, name in enumerate(names)]
    assert read_tsv(tmp_path / "t.tsv").values.tolist() == table.values.tolist()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t").write_text("old")
    with pytest.raises(RuntimeError), atomic(tmp_path / "t") as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["A\rB", "A\r", "A\r\nB", "A\nB", 'A"\r\tB'])
def test_a_line_break_in_a_name_does_not_split_its_row(name, tmp_path):
    table = pd.DataFrame({"target": [name, "C"], name: [1.5, 2.5], "label": ["D", name]})
    write_tsv(file := tmp_path / "t.tsv", table)
    for back in (read_tsv(file), pd.read_csv(file, sep="\t")):
        assert back.to_dict("list") == table.to_dict("list")

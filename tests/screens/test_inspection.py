"""The numbers that `robid inspect` prints."""

from robid.screens.inspection import describe
from robid.settings.dataset import ReadOptions
from tests.screens.files import save, small_screen


def test_unlabelled_cells_and_unmeasured_genes_are_counted(tmp_path):
    screen = small_screen()
    screen.obs["gene"] = ["unassigned"] * 7 + list(screen.obs["gene"][7:])
    panels = {"mine": [["RPL5"], ["GONE1"], ["GONE2"]]}
    text = describe(save(screen, tmp_path / "screen.h5ad"), ReadOptions(), panels)
    lines = [line.strip() for line in text.splitlines()]
    assert "7  without a label, to be dropped" in lines
    assert "mine: does not work, too few usable genes: 1 (RPL5); 2 genes are not measured" in lines

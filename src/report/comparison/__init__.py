"""Compare several studies: their ranks, their error ratios, and those ratios pooled over screens.

`robid.compare` is the entry point. Start with `ratios.py`, which computes the one table that nearly
everything here shows. `screens.py` decides which studies count as one screen, and `differences.py`
warns of studies that should not be pooled. The other files present the table: `words.py` as
sentences and a page, `display.py` as grids and a figure, and `latex.py` for a paper.
"""

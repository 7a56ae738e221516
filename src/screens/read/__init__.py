"""Read a screen in any format, and find its matrix of expression values and its genes.

Start with `formats.py`, which turns a file or an object into a `LazyAnnData` (`stores.py`): the
parts of an AnnData, with no matrix read yet. Plain tables get there through `cell_table.py`.
`expression.py` then chooses one of the matrices and names its genes, and `matrix.py` reads that
matrix in blocks. The cells' labels are found in `screens/labels`, and `screens/source.py` puts all
of this together.
"""

"""What the analyses have in common: the types that they take and return, and ways to show them.

Follow the data. `rows.py` turns one task's arrays into rows, `measurements.py` holds the rows of
all tasks, and `result_tables.py` holds the finished tables, which `metadata.py` describes. An
analysis shows them through the classes of `section.py`, with the help of `words.py` for text and of
`drawing.py`, `styles.py`, `charts.py` and `ranges.py` for figures.
"""

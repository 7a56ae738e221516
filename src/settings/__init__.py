"""Define every setting as a typed field with its one default. config/README.md is their manual.

Start at `Config` in `config.py`, which joins the groups of `study.py` and `dataset.py`. Fields are
grouped by the stage that reads them, and a stage reruns when its group changes. `layers.py` merges
the user's settings over the catalogue, `methods.py` resolves the methods, and `changes.py` lists
what differs from the defaults. Nothing here imports NumPy.
"""

"""What the Snakefile needs: a checked config, turned into files, names and params.

All of it runs on every invocation, so nothing here imports NumPy or pandas.
"""

"""Every setting as a typed field with its one default. config/README.md is their manual.

Fields are grouped by the stage that reads them, and a stage reruns when its group changes.
Nothing here imports NumPy.
"""

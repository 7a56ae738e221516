"""The benchmark, as functions from cells to errors. Nothing here opens a file.

Shapes are written with these letters throughout:

    d  predictors of a task        D  training draws of a task    K  perturbations in a draw
    E  test shifts of a task       S  settings of a method        T  strengths of the curves
    G  groups, by kind and regime  M  methods
"""

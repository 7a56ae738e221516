"""The benchmark, as functions from cells to errors. Nothing here opens a file.

A *task* is a target with its predictors, and a *variant* is a design to run it under. The two make
an *experiment*: training *draws* and test *shifts*. With its *fits*, its *split* into regimes and
the *choice* of settings it is an *evaluated task*, which the analyses measure.

Shapes are written with these letters throughout:

    d  predictors of a task        D  training draws of a task    K  perturbations in a draw
    E  test shifts of a task       S  settings of a method        T  strengths of the curves
    G  groups, by kind and regime  M  methods
"""

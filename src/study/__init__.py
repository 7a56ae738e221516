"""Run the benchmark, from a panel's cells to the methods' test errors. Nothing here opens a file.

A *task* is a target with its predictors, and a *variant* is a design to run it under. The two make
an *experiment*: training *draws* and test *shifts*. With its *fits*, its *split* into regimes and
the *choice* of settings it is an *evaluated task*, which the analyses measure.

Start reading at `experiment.py`, which takes the cells from `cells.py`, the draws from `draws.py`
and the test shifts from `held_out.py`. Then follow `fitting.py`, `split.py` and `selection.py` to
`evaluated_task.py`. `robid.pipeline` calls them as the stages of a study. `fitting.py` leaves a
user's method to `user_fitting.py`. `simulations.py` stands apart: it runs the methods on the linear
model of `robid.theory`.

Shapes are written with these letters throughout:

    d  predictors of a task        D  training draws of a task    K  perturbations in a draw
    E  test shifts of a task       S  settings of a method        T  strengths of the curves
    G  groups, by kind and regime  M  methods                     O  shifts of one predictor alone
"""

"""Small studies, and the steps inside one for tests of what no table shows."""

from robid import load_screen, run_study
from robid.panels.entry import PanelDefinition
from robid.pipeline import gather_panel
from robid.screens.read.formats import from_anndata
from robid.screens.screen import Screen
from robid.settings.study import Design
from robid.study.experiment import make_experiments
from robid.study.lasso import order_predictors
from robid.study.variants import DesignVariant

PLAIN = ["mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id"]
INFORMED = ["rob_id_gene", "rob_id_adapt"]
SMALL = {
    "panel": "perturbed",
    "min_cells": 1,
    "repeats": 2,
    "strengths": [0.1, 0.5, 1.0],
    "unseen_shares": [0.33],
    "coverage": None,
    "sensitivity": None,
    "planted": None,
}


def study(table, methods=PLAIN, **settings):
    return run_study(table, methods=methods, **SMALL | settings)


def cells_of(table, **definition):
    screen = Screen.from_store(from_anndata(load_screen(table, min_cells=1)))
    return gather_panel(
        screen, PanelDefinition("test", definition or {"rule": "perturbed"}), None
    ).in_memory()


def experiment_of(cells, target, **design):
    variant = DesignVariant(Design(**{"repeats": 2, "training_cells": 20} | design))
    orders = order_predictors(cells, [target], variant.design.adjust)
    [found] = make_experiments(cells, orders, [variant])
    return found

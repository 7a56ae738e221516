"""Screens whose every shift is known."""

import anndata as ad
import numpy as np
import pandas as pd

GENES = ["A", "B", "C", "D", "Y"]


def screen_of(values, genes, **columns):
    obs = pd.DataFrame(columns).set_axis([f"cell{i}" for i in range(len(values))])
    return ad.AnnData(np.array(values, float), obs, pd.DataFrame(index=genes))


def batch_screen(effect=0.6):
    """Four knock-downs, and labels that shift nothing but whose cells all lie in one batch.

    Y has no perturbation, so it is no task's predictor.
    """
    rng = np.random.default_rng(1)
    sizes = {"control": 600} | dict.fromkeys([*GENES[:4], "idle0", "idle1", "idle2"], 80)
    labels = np.repeat(list(sizes), list(sizes.values()))
    batch, depth = rng.integers(0, 3, len(labels)), rng.normal(0, 0.3, len(labels))
    for i in range(3):
        batch[labels == f"idle{i}"] = i
    x = rng.normal(0, 0.3, (len(labels), 4)) + rng.normal(0, 0.2, (len(labels), 1))
    x += effect * np.eye(3, 4)[batch] + 0.3 * depth[:, None]
    x -= 1.5 * (labels[:, None] == np.array(GENES[:4]))
    y = x @ [0.5, -0.4, 0.3, 0.1] + rng.normal(0, 0.3, len(labels))
    return screen_of(
        4 + np.column_stack([x, y]),
        GENES,
        perturbation=labels,
        batch=[f"b{i}" for i in batch],
        total_counts=np.round(5000 * np.exp(depth)),
    )

"""Write simulated counts with the size, layout and labels of the K562 file.

    python -m tests.benchmarks.standin OUT.h5ad TABLE_S2.xlsx [--cells N] [--genes N]

Table S2 gives each guide pair's promoter, cells, depth and knock-down, and each target's
expression. The targets are drawn afresh for each cell, with hidden confounders. The other genes
only add to the cell's total, and repeat from a pool. Nothing measured on this file says anything
about K562 cells.
"""

import argparse

import h5py
import numpy as np
import pandas as pd

from robid.screens.published import read_strong_perturbations

SHEET = "TabB_K562_day6_summary_stat"
CELLS, GENES = 310_385, 8_563
CONTROL = "non-targeting"
PERTURBED = 622
# 28 of the catalogue's `always_active_among`, with all of its `always_active_include`
ALWAYS_ACTIVE = [
    *("RPL5", "RPL6", "RPL9", "RPL10A", "RPL13", "RPL14", "RPL15", "RPL18", "RPL19", "RPL21"),
    *("RPL26", "RPL32", "RPL34", "RPL37", "RPLP0", "RPS3", "RPS3A", "RPS5", "RPS9", "RPS11"),
    *("RPS12", "RPS14", "RPS15A", "RPS18", "RPS19", "RPS24", "RPS28", "RPSA"),
]
FACTORS, BLOCK = 8, 2000
DEPTH_SPREAD = 0.3  # of the cells' log depths around their guide pair's, which the table lacks
# How the catalogue preprocesses K562
SETTINGS = {
    "label": "gene",
    "control": CONTROL,
    "knockdown_percentile": 10,
    "min_cells": 101,
}


def write_old_frame(file, name, frame):
    """A data frame as anndata 0.7 wrote it, with categories behind references."""
    group, text = file.create_group(name), h5py.string_dtype()
    group.attrs.update({"_index": frame.index.name, "encoding-type": "dataframe"})
    group.attrs.update({"encoding-version": "0.1.0"})
    group.attrs["column-order"] = np.array(frame.columns, dtype=text)
    group.create_dataset(frame.index.name, data=frame.index.to_numpy(object), dtype=text)
    for column, values in frame.items():
        if values.dtype.kind in "iuf":
            group[column] = values.to_numpy()
            continue
        codes, names = pd.factorize(values.to_numpy(object), sort=True)
        categories = group.create_dataset(f"__categories/{column}", data=names, dtype=text)
        categories.attrs["ordered"] = False
        group[column] = codes.astype(np.int16)
        group[column].attrs["categories"] = categories.ref


def read_guide_pairs(table_s2):
    """One row for each pair of guides that has cells, the controls' included."""
    table = pd.read_excel(table_s2, sheet_name=SHEET, engine="calamine")
    pairs = table["genetic perturbation"].str.split("_", expand=True)
    pairs.columns = ["number", "symbol", "promoter", "id"]
    targeting = pairs.symbol + "_+_" + pairs.number + "{0}.23-" + pairs.promoter
    guide = targeting.where(pairs.symbol != CONTROL, CONTROL + "_" + pairs.number + "{0}")
    pairs = pairs.assign(
        guides=[f"{name.format(1)}|{name.format(2)}" for name in guide],
        cells=table["number of cells (filtered)"],
        depth=table["mean UMI count"],
        expression=table["target expression"],
        fold=table["fold knockdown"].fillna(1),
        strong=pairs.symbol.isin(read_strong_perturbations(table_s2, SHEET)),
    )
    return pairs[pairs.cells > 0].reset_index(drop=True)


def measured_targets(pairs):
    """The expressed targets by symbol: the always active first, then the strong and frequent."""
    by_symbol = pairs[pairs.expression > 0].groupby("symbol")
    targets = by_symbol.agg({"id": "first", "expression": "mean", "strong": "any", "cells": "sum"})
    targets["active"] = targets.index.isin(ALWAYS_ACTIVE)
    return targets.sort_values(["active", "strong", "cells"], ascending=False, kind="stable")


def draw_cells(pairs, cells, rng):
    """For each cell, its pair's row with a `depth` of its own."""
    sizes = (pairs.cells * cells // pairs.cells.sum()).to_numpy(int, copy=True)
    sizes[: cells - sizes.sum()] += 1
    drawn = pairs.loc[rng.permutation(np.repeat(pairs.index, sizes))]
    return drawn.assign(
        depth=drawn.depth * rng.lognormal(-(DEPTH_SPREAD**2) / 2, DEPTH_SPREAD, cells)
    )


def draw_counts(cells, targets, filler, rng):
    """Blocks of counts, with the targets' columns before those of the `filler` genes."""
    control = (cells.symbol == CONTROL).to_numpy()
    usual_depth = cells.depth[control].mean()
    depth = cells.depth.to_numpy() / usual_depth
    fold = cells.fold.to_numpy()
    column = targets.index.get_indexer(cells.symbol)
    level = targets.expression.to_numpy()
    active = np.arange(len(targets)) < len(ALWAYS_ACTIVE)

    loadings = rng.normal(0, 0.07, (FACTORS, len(targets)))
    label, symbols = pd.factorize(cells.symbol)
    moves = rng.normal(0, 0.7, (len(symbols), FACTORS))
    # A pair that leaves its gene alone moves nothing else.
    strength = np.where(cells.expression > 0, np.clip(1 - fold, 0, 1), ~control)
    pool_depths = np.geomspace(depth.min(), depth.max(), BLOCK)
    filler_level = (usual_depth - level.sum()) * rng.dirichlet(np.full(filler, 0.6))
    pool = rng.poisson(np.outer(pool_depths, filler_level)).astype(np.float32)
    # Each other target drops out of one control, however high its expression.
    dropout = np.where(active, -1, rng.choice(np.flatnonzero(control), len(targets)))

    for rows in np.split(np.arange(len(cells)), range(BLOCK, len(cells), BLOCK)):
        hidden = moves[label[rows]] * strength[rows, None] + rng.standard_normal(
            (len(rows), FACTORS)
        )
        rate = depth[rows, None] * level * np.exp(hidden @ loadings)
        hit = np.flatnonzero(column[rows] >= 0)
        rate[hit, column[rows[hit]]] *= fold[rows[hit]]
        counts = rng.poisson(rate).astype(np.float32)
        counts[control[rows]] = np.maximum(counts[control[rows]], active)
        counts[rows[:, None] == dropout] = 0
        yield rows, np.hstack([counts, pool[pool_depths[:-1].searchsorted(depth[rows])]])


def surplus_targets(targets, column, own_counts, control_counts):
    """The least expressed of the genes that pass the filters, beyond the real file's number.

    The table does not say which targets the file measures, so these are taken to be unmeasured.
    """
    limit = np.percentile(control_counts, SETTINGS["knockdown_percentile"], axis=0)
    kept = column[(column >= 0) & (own_counts <= limit[column])]
    passes = targets.strong & (np.bincount(kept, minlength=len(targets)) >= SETTINGS["min_cells"])
    return targets.expression[passes].sort_values(ascending=False).index[PERTURBED:]


def write_standin(path, table_s2, cells=CELLS, genes=GENES, seed=0):
    rng = np.random.default_rng(seed)
    pairs = read_guide_pairs(table_s2)
    targets = measured_targets(pairs)[: genes // 2]
    drawn = draw_cells(pairs, cells, rng)
    control = (drawn.symbol == CONTROL).to_numpy()
    column = targets.index.get_indexer(drawn.symbol)
    order = rng.permutation(genes)
    own_counts = np.zeros(cells)
    control_counts = []

    with h5py.File(path, "w") as file:
        x = file.create_dataset("X", (cells, genes), np.float32)
        for rows, block in draw_counts(drawn, targets, genes - len(targets), rng):
            x[rows[0] : rows[-1] + 1] = block.take(order, axis=1)
            own_counts[rows] = block[np.arange(len(rows)), column[rows]]
            control_counts.append(block[control[rows], : len(targets)])

        batch = rng.integers(1, 49, cells)
        obs = {
            "gem_group": batch,
            "gene": drawn.symbol,
            "gene_id": drawn.id,
            "transcript": drawn.promoter,
            "gene_transcript": drawn.number
            + "_"
            + drawn.symbol
            + "_"
            + drawn.promoter
            + "_"
            + drawn.id,
            "sgID_AB": drawn.guides,
            "mitopercent": rng.beta(20, 167, cells).astype(np.float32),
            "UMI_count": drawn.depth.round().astype(np.float32),
        }
        barcodes = pd.Index([f"{i:016d}-{b}" for i, b in enumerate(batch)], name="cell_barcode")
        write_old_frame(file, "obs", pd.DataFrame(obs).set_axis(barcodes))

        ids = np.array([f"ENSG9{i:010d}" for i in range(genes)], dtype=object)
        symbols = np.array([f"FILL{i}" for i in range(genes)], dtype=object)
        surplus = surplus_targets(targets, column, own_counts, np.vstack(control_counts))
        named = np.flatnonzero(~targets.index.isin(surplus))
        ids[named] = targets.id.iloc[named]
        symbols[named] = targets.index[named]
        var = pd.DataFrame({"gene_name": symbols}, index=pd.Index(ids, name="gene_id"))
        write_old_frame(file, "var", var.iloc[order])
        file["uns/simulated"] = True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("table_s2")
    parser.add_argument("--cells", type=int, default=CELLS)
    parser.add_argument("--genes", type=int, default=GENES)
    write_standin(**vars(parser.parse_args()))

"""Write simulated counts with the size, layout and labels of the K562 file.

    python -m tests.benchmarks.standin OUT.h5ad TABLE_S2.xlsx [--cells N] [--genes N]

The labels and their frequencies come from Table S2. The targeted genes are drawn afresh for each
cell, with hidden confounders and the table's knock-downs. The other genes only add to the cell's
total, and repeat from a pool. Nothing measured on this file says anything about K562 cells.
"""

import argparse

import h5py
import numpy as np
import pandas as pd

from robid.screens.read.published_tables import strong_perturbations

SHEET = "TabB_K562_day6_summary_stat"
CELLS, GENES, CONTROLS = 310_385, 8_563, 10_691
PERTURBED, ALWAYS_ACTIVE = 622, 28
FACTORS, BLOCK = 8, 2000
# How the catalogue preprocesses K562
SETTINGS = {
    "label": "gene",
    "control": "non-targeting",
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


def read_perturbations(table_s2):
    """One row for each symbol, the strong and frequent ones first."""
    table = pd.read_excel(table_s2, sheet_name=SHEET, engine="calamine")
    fields = table["genetic perturbation"].str.split("_")
    table = table.assign(symbol=fields.str[1], id=fields.str[-1])
    found = (
        table[table.symbol != "non-targeting"]
        .groupby("symbol")
        .agg(
            id=("id", "first"),
            cells=("number of cells (filtered)", "sum"),
            fold=("fold knockdown", "min"),
        )
    )
    found["strong"] = found.index.isin(strong_perturbations(table_s2, SHEET))
    return found.sort_values(["strong", "cells"], ascending=False, kind="stable")


def write_standin(path, table_s2, cells=CELLS, genes=GENES, seed=0):
    rng, perturbations = np.random.default_rng(seed), read_perturbations(table_s2)
    share = perturbations.cells.clip(lower=1) / perturbations.cells.clip(lower=1).sum()
    controls = round(cells * CONTROLS / CELLS)
    sizes = np.floor(share.to_numpy() * (cells - controls)).astype(int)
    sizes[: cells - controls - sizes.sum()] += 1
    label = rng.permutation(np.repeat(np.arange(-1, len(sizes)), [controls, *sizes]))

    # As many strong targets are measured as the real file has perturbed genes, and most weak ones.
    usable = perturbations.id.str.startswith("ENSG") & ~perturbations.id.duplicated()
    strong = np.flatnonzero(usable & perturbations.strong)[:PERTURBED]
    measured = np.r_[strong, np.flatnonzero(usable & ~perturbations.strong)[:900]][: genes // 2]
    width, filler = len(measured), genes - len(measured)
    level = rng.uniform(0.8, 6, width)
    level[:ALWAYS_ACTIVE] = rng.uniform(50, 120, min(width, ALWAYS_ACTIVE))
    loadings = rng.normal(0, 0.07, (FACTORS, width))
    moves = np.vstack([rng.normal(0, 0.7, (len(sizes), FACTORS)), np.zeros(FACTORS)])
    column = np.full(len(sizes) + 1, -1)
    column[measured] = np.arange(width)
    # The rarer perturbations silence their gene, so that none falls below 101 cells.
    fold = np.r_[perturbations.fold.fillna(0.1).clip(0.02, 0.15) * (perturbations.cells > 160), 1]
    pool = rng.poisson(rng.gamma(0.6, 2, filler), (BLOCK, filler)).astype(np.float32)
    order = rng.permutation(genes)

    with h5py.File(path, "w") as file:
        x = file.create_dataset("X", (cells, genes), np.float32)
        for start in range(0, cells, BLOCK):
            own = label[start : start + BLOCK]
            rate = level * np.exp(
                (moves[own] + rng.standard_normal((len(own), FACTORS))) @ loadings
            )
            hit = np.flatnonzero(column[own] >= 0)
            rate[hit, column[own[hit]]] *= fold[own[hit]]
            background = pool[rng.integers(BLOCK, size=len(own))]
            block = np.hstack([rng.poisson(rate).astype(np.float32), background])
            x[start : start + BLOCK] = block.take(order, axis=1)
        obs = {
            "gem_group": rng.integers(1, 49, cells),
            "gene": np.array([*perturbations.index, "non-targeting"], dtype=object)[label],
            "gene_id": np.array([*perturbations.id, "non-targeting"], dtype=object)[label],
            "UMI_count": rng.integers(9000, 20000, cells).astype(np.float32),
        }
        barcodes = pd.Index([f"{i:016d}-1" for i in range(cells)], name="cell_barcode")
        write_old_frame(file, "obs", pd.DataFrame(obs, index=barcodes))
        ids = [*perturbations.id.iloc[measured], *(f"ENSG9{i:010d}" for i in range(filler))]
        symbols = [*perturbations.index[measured], *(f"FILL{i}" for i in range(filler))]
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

"""Of several matrices, the counts that X was made from are read, whatever they are called."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.screens.files import assert_loads_as, load_with_warnings, log_normalised, small_screen

CLEAN = small_screen()
RNG = np.random.default_rng(0)
COUNTS, LOGS = CLEAN.X, log_normalised(CLEAN.X)
AMBIENT = COUNTS + RNG.poisson(3, COUNTS.shape).astype(np.float32)
MADE_FROM_COUNTS = {
    "logs": LOGS,
    "rounded logs of another base and total": np.log2(1 + 7 * np.expm1(LOGS)).round(2),
    "z-scores": (LOGS - LOGS.mean(0)) / LOGS.std(0),
    "scaled for depth alone": np.expm1(LOGS),
    "the controls less the cell": LOGS[CLEAN.obs["gene"] == "non-targeting"].mean(0) - LOGS,
}


def build_screen(x, raw=None, **layers):
    cells = ad.AnnData(x, CLEAN.obs.copy(), CLEAN.var.copy(), layers=layers)
    if raw is not None:
        cells.raw = ad.AnnData(raw, var=CLEAN.var.copy())
    return cells


@pytest.mark.parametrize("x", MADE_FROM_COUNTS)
@pytest.mark.parametrize(
    "matrices",
    [
        {"counts": AMBIENT, "soupx": COUNTS},
        {"raw": AMBIENT, "decontX": sparse.csr_matrix(COUNTS)},
        {"a": AMBIENT, "b": COUNTS + 2, "c": COUNTS, "lognorm": log_normalised(AMBIENT)},
        {"counts": COUNTS // 2, "raw": COUNTS},
    ],
    ids=", ".join,
)
def test_the_counts_that_x_was_made_from(x, matrices):
    assert_loads_as(build_screen(MADE_FROM_COUNTS[x], **matrices), CLEAN)


@pytest.mark.parametrize("x", ["logs", "z-scores"])
def test_logs_are_read_if_the_file_lacks_their_counts(x):
    assert_loads_as(build_screen(MADE_FROM_COUNTS[x], raw=LOGS, counts=AMBIENT), CLEAN)


@pytest.mark.parametrize("x", [COUNTS, LOGS], ids=["counts", "logs"])
@pytest.mark.parametrize("transform", [np.asarray, log_normalised])
def test_more_genes_do_not_outweigh_a_correction(x, transform):
    def load(raw):
        cells = build_screen(x, transform(raw), soupx=COUNTS)[:, : CLEAN.n_vars * 3 // 4].copy()
        screen, said = load_with_warnings(cells)
        return screen.uns["robid"]["matrix"], "but other counts than X" in str(said)

    assert load(AMBIENT) == ("X", True)
    assert load(COUNTS) == ("raw/X", False)


def test_logs_of_fractional_counts_are_read():
    corrected = COUNTS * RNG.uniform(0.7, 1, COUNTS.shape)
    logs = np.log1p(corrected / RNG.uniform(0.5, 2, (len(COUNTS), 1)))
    screen, _ = load_with_warnings(build_screen(logs, counts=COUNTS, decontX=corrected))
    assert screen.uns["robid"]["matrix"] == "X"


@pytest.mark.parametrize("x", [np.sqrt(LOGS), 0.7 * LOGS + 0.3 * LOGS.mean(0)])
def test_counts_go_before_values_that_were_transformed_further(x):
    assert_loads_as(build_screen(x, counts=COUNTS), CLEAN)


@pytest.mark.parametrize("scaled", [False, True])
def test_the_origin_shows_among_thousands_of_sparse_genes(scaled):
    rng = np.random.default_rng(1)
    level = rng.gamma(0.3, 1, 2000)
    faint = rng.poisson(level * rng.lognormal(0, 0.4, (CLEAN.n_obs, 1)))
    counts = np.hstack([COUNTS, faint]).astype(np.float32)
    ambient = counts + np.pad(rng.poisson(0.03 * level, faint.shape), ((0, 0), (CLEAN.n_vars, 0)))
    logs = log_normalised(counts)
    x = (logs - logs.mean(0)) / np.maximum(logs.std(0), 1e-9) if scaled else logs
    var = pd.DataFrame(index=[*CLEAN.var["gene_name"], *(f"BG{i}" for i in range(2000))])
    layers = {
        "counts": ambient,
        "cellbender": counts,
        "spliced": rng.binomial(np.int64(counts), 0.8),
    }
    screen, warned = load_with_warnings(ad.AnnData(x, CLEAN.obs, var, layers=layers))
    assert (screen.uns["robid"]["matrix"], warned) == ("layers/cellbender", "")


DEEP = RNG.poisson(COUNTS * RNG.lognormal(0, 0.3, (len(COUNTS), 1)))
SHARES = DEEP / DEEP.sum(1, keepdims=True)


@pytest.mark.parametrize(
    "corrected", [np.rint(1500 * SHARES), RNG.multinomial(600, SHARES), RNG.poisson(600 * SHARES)]
)
def test_whole_counts_that_are_corrected_for_depth_raise_no_warning(corrected):
    assert load_with_warnings(build_screen(np.log1p(corrected)))[1] == ""
    assert "never scaled" in load_with_warnings(build_screen(np.log1p(DEEP)))[1]

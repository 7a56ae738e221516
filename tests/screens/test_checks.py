"""Each check warns of its fault, with the remedy, and of nothing in a sound screen."""

import warnings

import numpy as np
import pandas as pd
import pytest

import robid
from robid.errors import InputError, ScreenWarning
from robid.screens import CHECKS
from robid.screens.simulate import simulate_screen
from robid.settings.dataset import Simulation
from tests.support import DATA, needs_data

SOUND = simulate_screen(Simulation(genes=8, unmeasured=2, controls=400, cells=50))
LABELS = SOUND.obs["gene"].to_numpy()
RNG = np.random.default_rng(0)
HALF = RNG.random(SOUND.n_obs) < 0.5


def history(data, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ScreenWarning)
        return robid.load_screen(data, **settings).uns["robid"]["history"]


def doubts(data, **settings):
    checks = history(data, **settings)["checks"]
    assert list(checks.check.unique()) == list(CHECKS)
    warned = checks[checks.level == "warning"]
    return dict(zip(warned.check, warned.message, strict=True))


def changed(x=SOUND.X, **columns):
    screen = SOUND.copy()
    screen.X, screen.obs = x.astype(np.float32), screen.obs.assign(**columns)
    return screen


def with_own_gene_times(factor, genes=12):
    """Unperturbed cells, in which some labels' own genes are scaled."""
    x = SOUND.X[RNG.choice(np.flatnonzero(LABELS == "non-targeting"), SOUND.n_obs)]
    own = (LABELS[:, None] == SOUND.var_names.to_numpy()) & (np.arange(SOUND.n_vars) < genes)
    return changed(np.rint(x * np.where(own, factor, 1)))


def two_kinds(spread):
    return np.rint(SOUND.X * np.where(HALF[:, None], RNG.lognormal(0, spread, SOUND.n_vars), 1))


@pytest.mark.parametrize(
    "screen",
    [
        SOUND,
        with_own_gene_times(4),
        with_own_gene_times(0.3, genes=4),
        changed(two_kinds(0.5), leiden=HALF.astype(int)),
        changed(colour=np.where(HALF, "red", "blue")),
        changed(condition=np.where(LABELS == "non-targeting", "untreated", "perturbed")),
    ],
    ids=["as it is", "activation", "weak", "clusters", "idle column", "annotation"],
)
def test_a_sound_screen(screen):
    assert doubts(screen) == {}


FAULTS = {
    "shuffled labels": (
        changed(gene=RNG.permutation(LABELS)),
        "knockdown",
        "no better than chance",
    ),
    "shifted names": (changed(np.roll(SOUND.X, -1, 1)), "knockdown", "gene names"),
    "mixed": (changed(two_kinds(0.5), origin=np.where(HALF, "a", "b")), "populations", "{origin: "),
    "mild": (changed(two_kinds(0.08), stim=HALF), "populations", "subset"),
    "no controls": (
        changed(drug=HALF & (LABELS != "non-targeting")),
        "populations",
        "no control cell has",
    ),
    "unscaled": (changed(np.log2(1 + SOUND.X).round(4)), "depth", "never scaled"),
    "shallow": (
        changed(RNG.binomial(SOUND.X.astype(int), 1 - 0.6 * (LABELS == "SIM3")[:, None])),
        "depth",
        ": SIM3 (0.",
    ),
    "confounded": (
        changed(batch=np.where(LABELS == "SIM2", 1, SOUND.obs["batch"])),
        "batch",
        ": SIM2.",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault):
    screen, check, words = FAULTS[fault]
    found = doubts(screen)
    assert list(found) == [check]
    assert words in found[check]


@pytest.mark.parametrize(
    ("factor", "direction"), [(4, "upwards as in an activation screen"), (0.2, "downwards")]
)
def test_the_knock_down_check_names_the_direction(factor, direction):
    checks = history(with_own_gene_times(factor))["checks"].set_index("check")
    assert checks.message["knockdown"].endswith(f"most other genes, {direction}.")


def test_warnings_count_the_perturbations_at_fault():
    perturbations = len(set(LABELS)) - 1
    assert f" 1 of {perturbations} pert" in doubts(FAULTS["confounded"][0])["batch"]
    assert f" 1 of {perturbations} pert" in doubts(FAULTS["shallow"][0])["depth"]


def test_the_largest_population_is_suggested():
    origin = np.where(HALF, "large", np.resize(["small", "tiny"], SOUND.n_obs))
    message = doubts(changed(two_kinds(0.5), origin=origin))["populations"]
    assert "`subset: {origin: large}`" in message


def test_the_knock_down_filter_does_not_hide_shuffled_labels():
    assert "knockdown" in doubts(FAULTS["shuffled labels"][0], knockdown_percentile=10, min_cells=2)


def test_subset_is_the_remedy_and_python_warns():
    screen = FAULTS["mixed"][0]
    with pytest.warns(ScreenWarning, match="populations: .*subset"):
        robid.load_screen(screen)
    one = robid.load_screen(screen, subset={"origin": "a"}, min_cells=10)
    np.testing.assert_array_equal(one.X, robid.load_screen(screen[HALF], min_cells=10).X)
    assert doubts(screen, subset={"origin": "a"}, min_cells=10) == {}
    with pytest.raises(InputError, match="No cell has 'c'"):
        robid.load_screen(screen, subset={"origin": "c"})


def test_every_label_is_listed_with_its_shift():
    screen = changed(gene=np.where(np.arange(SOUND.n_obs) < 7, "unassigned", LABELS))
    table, found = history(screen)["labels"].set_index("label"), robid.load_screen(screen)
    assert table.n_cells.to_dict() == screen.obs["gene"].value_counts().to_dict()
    roles = table.role[["non-targeting", "SIM1", "HIDDEN1", "unassigned"]]
    assert list(roles) == ["control", "perturbation", "perturbation", "dropped"]
    values = found.to_df().groupby(found.obs["perturbation"], observed=True)
    expected = (values.mean() - values.mean().loc["control"]) / values.std().loc["control"]
    for gene in found.var_names:
        assert table.own_shift_sd[gene] == pytest.approx(expected.loc[gene, gene], rel=1e-4)
    assert pd.isna(table.own_shift_sd["HIDDEN1"])


@needs_data
@pytest.mark.parametrize("name", ["k562_layout.h5ad", "scperturb_layout.h5ad", "rpe1_drig10.csv"])
def test_the_reference_screens_raise_no_warning(name):
    assert doubts(DATA / name) == {}


def test_the_demo_raises_no_warning():
    assert doubts("demo") == {}

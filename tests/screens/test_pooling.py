"""Cells of different treatments are not pooled in silence, and each remedy works as it is typed."""

import re

import numpy as np
import pytest
import yaml

import robid
from robid.errors import InputError
from robid.screens.simulate import simulate_screen
from robid.settings.dataset import Simulation
from tests.screens.test_checks import doubts, history
from tests.support import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")
SCREEN = simulate_screen(Simulation(genes=10, unmeasured=2, controls=600, cells=90))
GENE = SCREEN.obs["gene"].astype(str).to_numpy()
CONTROL = GENE == "non-targeting"
OWN = GENE[:, None] == SCREEN.var_names.to_numpy()
RNG = np.random.default_rng(0)
HALF = RNG.random(len(GENE)) < 0.5
UNTREATED = SCREEN.X[RNG.choice(np.flatnonzero(CONTROL), len(GENE))]


def screen(x=SCREEN.X, **columns):
    cells = SCREEN.copy()
    cells.X, cells.obs = (
        np.rint(x).astype(np.float32),
        cells.obs[["gene", "batch"]].assign(**columns),
    )
    return cells


def suffixed(inside, outside, level=HALF, controls=False):
    labels = np.char.add(GENE.astype(str), np.where(level, inside, outside))
    return labels if controls else np.where(CONTROL, GENE, labels)


def remedy(message):
    return yaml.safe_load(re.findall(r"`([^`]*)`", message)[-1])


IDLE_HALF = np.where(HALF[:, None], UNTREATED, SCREEN.X)
RAISED_HALF = np.where(HALF[:, None], UNTREATED * np.where(OWN, 3, 1), SCREEN.X)
OTHER_STATE = SCREEN.X * np.where(HALF[:, None], RNG.lognormal(0, 0.5, SCREEN.n_vars), 1)
POOLED = {
    "an idle site": (screen(IDLE_HALF, gene=suffixed("-distal", "-promoter")), "distal"),
    "a dose in the label": (screen(IDLE_HALF, gene=suffixed("_0nM", "_50nM")), "nM"),
    "a dose in a column": (screen(IDLE_HALF, dox=np.where(HALF | CONTROL, 0, 2.5)), "'dox'"),
    "activation": (screen(RAISED_HALF, effector=np.where(HALF, "VPR", "KRAB")), "'effector'"),
    "a weaker guide": (screen(IDLE_HALF, guide=suffixed("_g2", "_g1", controls=True)), "g2"),
    "times": (screen(OTHER_STATE, gene=suffixed("_24h", "_96h", controls=True)), "96h"),
}


@pytest.mark.parametrize("case", POOLED)
def test_pooling_is_named_and_its_remedy_ends_it(case):
    cells, word = POOLED[case]
    message = doubts(cells)["pooling"]
    assert word in message
    assert doubts(cells, min_cells=10, **remedy(message)) == {}


@pytest.mark.parametrize("seed", range(6))
def test_guides_of_unequal_strength_are_no_warning(seed):
    rng = np.random.default_rng(seed)
    number, genes = rng.integers(0, 3, len(GENE)), np.unique(GENE, return_inverse=True)[1]
    weak = number == rng.permutation(np.resize([0, 1, 2], genes.max() + 1))[genes]
    guide = np.char.add(GENE.astype(str), np.array(["_1", "_2", "_3"])[number])
    cells = screen(
        np.where(weak[:, None], UNTREATED, SCREEN.X), guide=guide, well=rng.permutation(number)
    )
    assert "pooling" not in doubts(cells)


@pytest.mark.parametrize("name", ["batch", "leiden", "seurat_clusters"])
def test_the_batch_and_clusters_are_exempt(name):
    assert "pooling" not in doubts(screen(IDLE_HALF, **{name: HALF.astype(int)}))


def test_split_by_keeps_siblings_apart_and_the_controls_together():
    cells = screen(dose=np.where(HALF, 1, 10))
    split, whole = robid.load_screen(cells, split_by="dose"), robid.load_screen(cells)
    np.testing.assert_array_equal(split.X, whole.X)
    expected = np.where(CONTROL, "control", suffixed(" (dose=1)", " (dose=10)"))
    assert list(split.obs["perturbation"]) == list(expected)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"subset": {"dox": 2.5}}, "`subset` removes all the controls"),
        ({"split_by": "doks"}, "dox"),
        ({"split_by": "guide"}, "no column of guides"),
        ({"split_by": "score"}, "fewer distinct values"),
    ],
)
def test_refusals(settings, words):
    cells = screen(dox=np.where(CONTROL, 0, 2.5), score=RNG.random(len(GENE)))
    with pytest.raises(InputError, match=words):
        robid.load_screen(cells, **settings)


def test_a_pair_behind_a_vectors_name_is_not_taken_for_a_guide():
    labels = np.char.add(GENE.astype(str), "_alone_v7")
    cells = screen(
        gene=np.where(GENE == "HIDDEN1", "SIM1_SIM2_v9", np.where(CONTROL, GENE, labels))
    )
    table = history(cells, **remedy(doubts(cells)["labels"]))["labels"].set_index("label")
    assert table.perturbation["SIM1_SIM2_v9"] == "SIM1+SIM2"


@needs_data
@pytest.mark.parametrize(
    ("name", "word", "environments"),
    [
        ("enhancers", "enh1", 2),
        ("labels_days", "day13", 1),
        ("dose_column", "dose_val", 2),
        ("crispr_i_and_few_a", "perturbation_type", 2),
    ],
)
def test_the_reported_cases(name, word, environments):
    path = DATA / f"more_cases/{name}.h5ad"
    message = doubts(path)["pooling"]
    assert word in message
    assert "pooling" not in doubts(path, **remedy(message))
    labels = history(path, **remedy(message))["labels"]
    assert labels.query("genes == 'RPL5'").perturbation.nunique() == environments


@needs_data
@pytest.mark.parametrize("name", ["tapseq.h5ad", "papalexi.h5ad", "gasperini_inference_input.h5mu"])
def test_real_screens_raise_no_warning(name):
    assert "pooling" not in doubts(DATA / name)


def test_part_of_a_split_screen_is_not_pooled_again_in_silence():
    part = robid.load_screen(screen(dose=np.where(HALF, 1, 10)), split_by="dose")[10:]
    assert "`split_by` again" in doubts(part)["pooling"]
    assert history(part, split_by="dose")["labels"].perturbation.nunique() == 1 + 2 * (
        len(set(GENE)) - 1
    )

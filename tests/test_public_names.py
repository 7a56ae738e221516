"""What users import is visible to their tools, and what a release named is still there."""

import pickle
import subprocess
import sys
from importlib import import_module

import pytest
from sklearn.utils import get_tags

import robid
from tests.screens.files import small_table
from tests.support import ESTIMATORS, ROOT
from tests.workflow.runs import QUICK

# Every name in the manual or in an `__all__` of 257fcd5 or 4702921.
RELEASED = {
    "robid": "Results load_screen run_study",
    "robid.errors": "ScreenWarning",
    "robid.methods": "AnchorRegression ControlMean DRIG GatedRobID ICP OLS Ridge RobID",
    "robid.screens.labels": "CONTROL Labels find_labels",
    "robid.shifts.moments": "environment_moments",
    "robid.shifts.training": "Training",
    "robid.tables": "read_tsv",
    "robid.theory": "Calibration Certificate EquivalentModels LinearModel Minimax RiskInterval "
    "Shift WorstCase abstention_threshold calibrate certify check_bound isotropic_bound minimax "
    "risk_interval split_bound subspace_bound worst_case",
}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_name_still_imports(module):
    names = {*RELEASED[module].split(), *getattr(import_module(module), "__all__", ())}
    assert [name for name in names if not hasattr(import_module(module), name)] == []


@pytest.mark.parametrize(
    "place",
    [
        *("mean:ControlMean", "ols:OLS", "ridge:Ridge", "anchor:AnchorRegression", "drig:DRIG"),
        *("icp:ICP", "rob_id:RobID", "rob_id_gate:GatedRobID"),
    ],
)
def test_a_pickle_of_4702921_finds_its_class(place):
    module, name = place.split(":")
    pickled_class = f"crobid.methods.{module}\n{name}\n.".encode()
    assert pickle.loads(pickled_class) is getattr(robid.methods, name)


@pytest.mark.slow
def test_a_type_checker_sees_every_public_name_and_a_misspelt_one(tmp_path):
    (tmp_path / "robid").symlink_to(ROOT / "src")
    names = [*robid.__all__, *(f"methods.{name}" for name in robid.methods.__all__)]
    lines = [f"reveal_type(robid.{name})" for name in (*names, "methods.RobId")]
    (tmp_path / "user.py").write_text("\n".join(["import robid", *lines]))
    command = [sys.executable, "-m", "mypy", "--config-file", ROOT / "pyproject.toml", "user.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert said.count("Revealed type") == len(lines)
    assert said.count('Revealed type is "Any"') == 1
    assert 'has no attribute "RobId"' in said


def test_results_with_a_users_method_are_pickled_and_labels_is_the_table():
    methods = {"mine": lambda training: [0] * training.d}
    results = robid.run_study(small_table(), panel="perturbed", **QUICK | {"methods": methods})
    again = pickle.loads(pickle.dumps(results))
    assert (again.files, repr(again)) == (results.files, repr(results))
    assert again.labels.set_index("label").n_cells["RPL5"] == 45


def test_only_the_control_mean_owns_up_to_a_poor_score():
    poor = [
        n for n in ESTIMATORS if get_tags(getattr(robid.methods, n)()).regressor_tags.poor_score
    ]
    assert poor == ["ControlMean"]


def test_a_frame_of_another_library_is_named_with_the_remedy():
    frame = type("DataFrame", (), {"__module__": "polars.dataframe.frame", "to_pandas": None})()
    with pytest.raises(robid.InputError, match=r"not polars\.DataFrame.*to_pandas"):
        robid.run_study(frame)

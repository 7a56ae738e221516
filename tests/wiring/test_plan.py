"""What a config means for a run. The files `test_*_remedies.py` have what is refused."""

import os
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml

from robid.errors import InputError
from robid.files.ownership import claim
from robid.files.writing import write_json, write_text
from robid.settings.__main__ import schema_text
from robid.settings.config import Config
from robid.settings.layers import load_config, read_yaml
from robid.tables import write_tsv
from robid.wiring.folder_sources import write_folder_sources
from robid.wiring.hashes import hash_file_once
from robid.wiring.plan import Invocation, Plan
from robid.wiring.records import Record
from robid.wiring.stored_screen import _read_rows
from tests.support import ROOT


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **config: Plan.from_config(config, Invocation(ROOT))


def test_numbers_may_arrive_as_text(plan):
    as_text = plan(shift_alpha="1e-3", method_settings={"anchor": {"gamma": "5", "grid": "null"}})
    assert as_text.config.shift_alpha == 0.001
    assert as_text.methods[3].settings == [{"gamma": 5.0}]
    assert plan(datasets={"k562": {"control": 0}}).datasets["k562"].settings.control == ("0",)


@pytest.mark.parametrize("tag", ["linear", 50, 0.5])
def test_a_tag_names_the_folder_of_every_panel(tag, plan):
    found = plan(panel=["always_active", "perturbed"], tag=tag)
    assert found.studies == [("k562", f"always_active.{tag}"), ("k562", f"perturbed.{tag}")]
    assert found.compared == found.studies


def test_every_setting_that_differs_from_its_default_is_named(plan):
    def changed(**config):
        return plan(**config).describe_provenance("k562", "always_active")["changed"]

    assert changed() == changed(scale="log1p", method_settings={"anchor": {}}) == {}
    assert changed(
        scale="linear",
        coverage={"repeats": 3},
        sensitivity=None,
        planted=None,
        methods=["ols", "anchor"],
        method_settings={"anchor": {"gamma": 7}},
        datasets={"k562": {"min_cells": 7}},
    ) == {
        "scale": "linear",
        "coverage.repeats": "3",
        "sensitivity": "null",
        "planted": "null",
        "methods": "[ols,anchor]",
        "anchor.gamma": "7",
        "min_cells": "7",
    }


def test_of_table_s2_only_the_sheet_is_named_as_changed(plan):
    table = {"urls": ["http://127.0.0.1/s2.xlsx"], "md5": 32 * "a", "sheet": "B"}
    found = plan(datasets={"hepg2": {"strong_perturbations": table}}, dataset="hepg2")
    changed = found.describe_provenance(*found.studies[0])["changed"]
    assert changed == {"strong_perturbations.sheet": "B"}


def test_the_catalogue(plan):
    names = ["k562", "rpe1", "k562_gwps", "k562_scperturb", "rpe1_scperturb", "hepg2", "jurkat"]
    assert list(plan().datasets) == ["k562"]
    files = plan(dataset=names).files.values()
    assert len({file.path for file in files}) == len({file.key for file in files}) == len(names) + 1
    assert all(file.settings.bytes for file in files)


def test_another_hash_drops_the_catalogues_size(plan):
    source = plan(datasets={"k562": {"md5": "0" * 32}}).datasets["k562"].files["source"]
    assert (source.settings.bytes, source.settings.sha256) == (None, None)


def test_a_file_named_in_the_config_keeps_the_catalogues_checks(plan, tmp_path):
    (tmp_path / "mine.h5ad").touch()
    source = plan(datasets={"k562": {"path": "mine.h5ad"}}).datasets["k562"].files["source"]
    assert (source.how, source.settings.bytes) == ("verified", 10_661_879_995)


@pytest.mark.parametrize(
    "example", sorted((ROOT / "config" / "examples").glob("*.yaml")), ids=lambda p: p.stem
)
def test_the_examples_are_valid(example, plan):
    first, _ = plan(**yaml.safe_load(example.read_text())).studies[0]
    assert first in ("demo", "rpe1_small", "k562_scperturb")


@pytest.mark.parametrize(("key", "folder"), [("dataset", "same"), ("panel", "k562/same")])
def test_two_files_with_one_stem_never_share_results(key, folder, plan, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "same.csv").write_text("RPL5\n")
    both = r"a/same\.csv.*b/same\.csv would mix"
    with pytest.raises(InputError, match=both):
        plan(**{key: ["a/same.csv", "b/same.csv"]})
    write_folder_sources(plan(**{key: "a/same.csv"}).folder_sources, tmp_path / "results")
    assert plan(**{key: "b/same.csv"}).studies  # the first left no results
    (tmp_path / "results" / folder).mkdir(parents=True)
    (tmp_path / "results" / folder / "rankings.tsv").touch()
    assert plan(**{key: str(tmp_path / "a/same.csv")}).studies
    with pytest.raises(InputError, match=both):
        plan(**{key: "b/same.csv"})


def test_every_setting_is_in_the_manual():
    schema, manual = Config.model_json_schema(), (ROOT / "config/README.md").read_text()
    keys = [key for part in (schema, *schema["$defs"].values()) for key in part["properties"]]
    assert [key for key in keys if f"{key}`" not in manual] == []


def test_the_shipped_config_and_schema_follow_from_the_typed_settings():
    shipped = read_yaml(ROOT / "config/config.yaml")
    assert load_config(shipped).to_dict() == load_config().to_dict()
    assert Config.model_fields.keys() - shipped.keys() == {"methods", "method_settings"}
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    assert schema == yaml.safe_load(schema_text())
    jsonschema.validate(shipped, schema)


def test_files_that_look_alike_get_their_own_records(plan, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "cells.csv").write_text(name)
        os.utime(tmp_path / name / "cells.csv", (1, 1))
    datasets = {name: {"path": f"{name}/cells.csv"} for name in "ab"}
    assert (
        len({file.record for file in plan(dataset=["a", "b"], datasets=datasets).files.values()})
        == 2
    )


def test_the_config_where_the_command_was_typed_counts(plan, tmp_path):
    (tmp_path / "typed/config").mkdir(parents=True)
    (tmp_path / "typed/config/config.yaml").write_text("dataset: demo")
    assert list(Plan.from_config({}, Invocation(tmp_path / "typed")).datasets) == ["demo"]


def test_a_users_method_gets_its_settings_as_written(plan):
    mine = {"file": "config/examples/blend.py", "depth": None, "share": 1.0, "id": "007", "n": "5"}
    for name in ("blend", mine["file"]):
        [method] = plan(methods=[name], method_settings={"blend": mine}).methods
        assert repr(method.fixed) == "{'depth': None, 'share': 1.0, 'id': '007', 'n': '5'}"
    typed = {"methods": ["blend"], "method_settings": {"blend": mine}}
    [method] = Plan.from_config(typed, Invocation(ROOT, typed=typed)).methods
    assert (method.fixed["id"], method.fixed["n"]) == ("007", 5)


def test_settings_under_a_files_stem_apply_to_it(plan, tmp_path):
    for name in ("cells", "k562"):
        (tmp_path / f"{name}.csv").touch()
    found = plan(dataset=["cells.csv", "k562.csv"], datasets={"cells": {"label": "sg"}}).datasets
    assert (found["cells"].settings.label, found["k562"].settings.label) == ("sg", None)


def test_a_module_does_not_read_its_parents_config(plan, tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text("samples: samples.tsv")
    assert Plan.from_config({"dataset": "later.h5ad"}, Invocation(tmp_path, is_module=True)).studies


def test_auto_is_each_datasets_own_panel_and_an_explicit_one_wins(plan):
    datasets = ["k562", "rpe1_small", "jurkat"]
    panels = ["always_active", "drig10", "most_expressed_30"]
    assert plan(dataset=datasets).studies == list(zip(datasets, panels, strict=True))
    explicit = plan(dataset=datasets, panel="always_active").studies
    assert explicit == [(name, "always_active") for name in datasets]


@pytest.mark.parametrize("ignored", [True, False])
def test_names_that_differ_by_case_clash_only_where_the_disk_ignores_it(
    ignored, plan, tmp_path, monkeypatch
):
    (tmp_path / "K562.h5ad").touch()
    write_folder_sources(plan().folder_sources, tmp_path / "results")
    (tmp_path / "results/k562").mkdir()
    (tmp_path / "results/k562/inputs.tsv").touch()
    monkeypatch.setattr("robid.wiring.folder_sources.ignores_case", lambda _: ignored)
    if not ignored:
        assert len(plan(dataset=["k562", "K562.h5ad"]).studies) == 2
        return
    with pytest.raises(InputError, match="ignores letter case"):
        plan(dataset=["k562", "K562.h5ad"])
    (tmp_path / "results/K562").symlink_to("k562")
    with pytest.raises(InputError, match="ignores letter case"):
        plan(dataset="K562.h5ad")


def test_a_rule_file_may_add_settings(tmp_path):
    plan = Plan.from_config(
        {"seed": 3, "mine": {"a": 2}}, Invocation(tmp_path), {"mine": {"a": 1, "b": 1}}
    )
    assert (plan.settings["mine"], plan.settings["seed"]) == ({"a": 2, "b": 1}, 3)


def test_the_shards_do_not_depend_on_whether_the_source_is_there(tmp_path, monkeypatch):
    def shards(is_module):
        config = {"dataset": "cells.csv", "panel": "perturbed"}
        return Plan.from_config(config, Invocation(tmp_path, is_module=is_module)).list_shards(
            "cells", "perturbed"
        )

    monkeypatch.chdir(tmp_path)
    awaited = shards(True)
    with (tmp_path / "cells.csv").open("wb") as file:
        file.truncate(50_000_000)
    assert (shards(True), len(shards(False))) == (awaited, 3)
    screen, record = (
        Path("results/cells/screen.h5ad"),
        Path("results/cells/made_from/preprocess.json"),
    )
    write_text(screen, "")
    write_text("results/cells/inputs.tsv", "file\tbytes\tsha256\ncells.csv\t50000000\t0\n")
    settings = (
        Plan.from_config({"dataset": "cells.csv"}, Invocation(tmp_path))
        .datasets["cells"]
        .screen_settings
    )
    Record(record, {"settings": settings}, {}, {screen: hash_file_once(screen)}).write()
    claim(screen.parent, "preprocess", [screen], ())
    (tmp_path / "cells.csv").unlink()
    assert len(shards(False)) == 3


def test_a_stored_screen_is_found_while_its_tables_are_being_made_again(plan):
    config = {
        "dataset": "mine",
        "panel": "perturbed",
        "datasets": {"mine": {"path": "cells.csv", "test_cells": {"path": "test.csv"}}},
    }
    for name in ("cells.csv", "test.csv"):
        write_text(name, name)
    dataset = plan(**config).datasets["mine"]
    inputs = {}
    for file in dataset.files.values():
        record = {"bytes": 50_000_000, "sha256": hash_file_once(file.path)}
        write_json(file.record, record)
        inputs[Path(file.record)] = hash_file_once(Path(file.record))
    write_text(screen := Path("results/mine/screen.h5ad"), "")
    path = Path("results/mine/made_from/preprocess.json")
    Record(
        path, {"settings": dataset.screen_settings}, inputs, {screen: hash_file_once(screen)}
    ).write()
    claim(screen.parent, "preprocess", [screen], ())
    Path("cells.csv").unlink()
    assert len(plan(**config).list_shards("mine", "perturbed")) == 3
    write_text("test.csv", "other cells")
    with pytest.raises(InputError, match="which is not a file"):
        plan(**config)


def test_a_carriage_return_in_a_name_splits_no_row_of_the_inputs(tmp_path):
    rows = [{"file": name, "bytes": "7"} for name in ("a\rb.csv", "c\u2028d.csv")]
    write_tsv(tmp_path / "inputs.tsv", pd.DataFrame(rows))
    assert _read_rows(tmp_path / "inputs.tsv") == rows


def test_the_strict_panel_is_another_than_auto_and_goes_first(plan, tmp_path):
    def rule(**config):
        return plan(dataset="mine.csv", **config).panels["mine"]["always_active"].definition["rule"]

    (tmp_path / "mine.csv").write_text("cells")
    assert rule() == "auto"
    assert rule(panel=["always_active", "auto"]) == "always_active"
    assert rule(datasets={"mine": {"panel": "always_active"}}) == "always_active"

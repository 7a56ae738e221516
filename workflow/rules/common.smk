# The plan that follows from the config, and the functions that the rules share.

import re
import runpy
import sys
import time
from pathlib import Path

runpy.run_path(str(Path(str(workflow.current_basedir)).parent / "scripts" / "library.py"))

from robid.errors import InputError
from robid.report.catalogue import FIGURES, THEORY_FIGURES
from robid.wiring.code import fingerprint
from robid.wiring.jobs import forget_errors, show_errors, show_headlines
from robid.wiring.origins import record_origins
from robid.wiring.plan import Plan

STARTED = time.time()
try:
    PLAN = Plan.of(config, Path(workflow.workdir_init))
except InputError as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(1)
SETTINGS = PLAN.settings

# Scripts read this from `snakemake.config`, which unlike `params` triggers no rerun.
config["whereabouts"] = PLAN.whereabouts()
for input_file in PLAN.files:
    input_file.forget_if_changed()

STUDY = "results/{dataset}/{panel}"
WORK = f"{STUDY}/work"
SHARD = f"{WORK}/{{shard}}"
LOGS = "logs/{dataset}/{panel}"
VARIANTS = "variants"  # the shard that holds the coverage and sensitivity studies
ENVIRONMENT = "../../envs/jobs.yaml"
FORMATS = ["png", "pdf"] if SETTINGS["figures"]["pdf"] else ["png"]


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=any_of(PLAN.datasets),
    panel=any_of(PLAN.panels),
    shard=rf"\d+of\d+|{VARIANTS}",
    key="[^/]+",


def settings_named(*keys):
    """One param for several numbers. Snakemake compares params as a set, and would miss a swap."""
    return {key: SETTINGS[key] for key in keys}


def for_each_study(pattern):
    return [pattern.format(dataset=dataset, panel=panel) for dataset, panel in PLAN.studies]


def for_each_shard(pattern):
    def files(wildcards):
        shards = PLAN.shards(wildcards.dataset, wildcards.panel)
        return [pattern.format(shard=shard, **wildcards) for shard in shards]

    return files


def in_variants(pattern):
    return pattern.replace("{shard}", VARIANTS)


def fits_of(methods):
    return [f"{SHARD}/fits/{method}.npys" for method in methods]


def figure_files(folder, names):
    """Each figure in each format. The PNG files also go into `snakemake --report`."""
    files = [f"{folder}/{name}.pdf" for name in names if "pdf" in FORMATS]
    category = "{dataset}, {panel}" if "{panel}" in folder else Path(folder).parts[1]
    for name in names:
        files.append(report(f"{folder}/{name}.png", category=category, labels={"figure": name}))
    return files


def receipts(wildcards):
    """Ancient, so that checking a file again never makes its results look outdated."""
    files = PLAN.datasets[wildcards.dataset].files
    return {role: ancient(file.receipt) for role, file in files.items()}


def fit_inputs(wildcards):
    """A method gets test moments only if it is entitled to know something of the test shift."""
    names = {"training": rules.compute_moments.output.training}
    if PLAN.methods[wildcards.method].instance.informed:
        names["tests"] = rules.compute_moments.output.tests
        names["orders"] = rules.collect_tasks.output.orders
    return {name: pattern.format(**wildcards) for name, pattern in names.items()}


def method_definition(wildcards):
    return PLAN.methods[wildcards.method].definition(grid=wildcards.shard != VARIANTS)


def method_sample(wildcards):
    return PLAN.sample if PLAN.methods[wildcards.method].instance.knows == "test_x" else None


def scaled(base, per_gb=0):
    """A resource that grows with the job's input, and with each retry."""

    def amount(wildcards, input, attempt):
        return int(attempt * (base + per_gb * input.size_mb / 1000))

    return amount


def scaled_to_source(base, per_gb):
    """The same for a job that reads a file which Snakemake knows only by its receipt."""

    def amount(wildcards, attempt):
        source = PLAN.datasets[wildcards.dataset].files["source"].path
        return int(attempt * (base + per_gb(source) * file_gb(source)))

    return amount


def file_gb(path):
    return path.stat().st_size / 1e9 if path.exists() else 0


def memory_per_gb(source):
    """An .h5ad file is streamed, and a table is read whole."""
    return 10 if source.suffix == ".h5ad" else 12000


def minutes_per_gb(source):
    return 2 if source.suffix == ".h5ad" else 10


def minutes_to_supply(per_gb):
    def amount(wildcards, attempt):
        file = config["whereabouts"]["files"][wildcards.key]
        size = max(file.get("bytes", 0) / 1e9, file_gb(Path(file["path"])))
        return int(attempt * (10 + per_gb * size))

    return amount

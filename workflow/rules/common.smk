# The plan that follows from the config, and the functions that the rules share.

import re
import runpy
import sys
from pathlib import Path

LAUNCHER = Path(str(workflow.current_basedir)).parent / "scripts" / "run_job.py"
if not LAUNCHER.is_file():
    sys.exit(
        "Error: robid cannot be a remote module, because its rules need the library in src/. "
        "Clone it, and give `snakefile` the path of workflow/Snakefile in the clone."
    )
runpy.run_path(str(LAUNCHER))

from robid.errors import InputError
from robid.report.catalogue import FIGURES, THEORY_FIGURES
from robid.wiring.code import file_digest, fingerprint
from robid.wiring.home import PACKAGE
from robid.wiring.hooks import around_the_run, rerun_outdated_jobs
from robid.wiring.job import PINNED, Job, library_versions
from robid.wiring.plan import Place, Plan
from robid.wiring.terminal import ERRORS, after_run, before_run

PLACE = Place(
    launch_folder=Path(workflow.workdir_init),
    results=Path(workflow.modifier.modify_path("results/")),
    is_module=not workflow.modifier.is_main_snakefile(),
)
try:
    PLAN = Plan.of(config, PLACE)
except InputError as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(1)
SETTINGS = PLAN.settings
rerun_outdated_jobs(workflow)
around_the_run(workflow, lambda: before_run(PLAN), lambda succeeded: after_run(PLAN, succeeded))

# Not `script:`, which fails on a space in Python's path and reruns on an edited comment.
RUN_JOB = "{params.job.command:q} {log:q} <<< {params.job.json:q}"
WITH_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
COMMAND = ["python" if WITH_CONDA else sys.executable, str(LAUNCHER)]


def stage(name, more=lambda wildcards: {}, context=lambda wildcards: {}, **settings):
    """The job that calls the function `name` of robid.wiring.stages."""

    def job(wildcards, input, output):
        values = {k: v(wildcards) if callable(v) else v for k, v in settings.items()}
        return Job(
            name,
            dict(input.items()),
            dict(output.items()),
            more(wildcards) or dict(wildcards.items()) | values,
            fingerprint(f"wiring.stages:{name}"),
            library_versions(),
            {"results": str(PLACE.results), "errors": str(ERRORS), **context(wildcards)},
            COMMAND,
        )

    return job


def results_of(rule):
    return {name: files for name, files in rule.output.items() if name != "record"}


def whereabouts(wildcards):
    file = PLAN.files[wildcards.key]
    return {**file.definition, "path": str(file.path), "download": SETTINGS["download"]}


def made_by_parent(wildcards):
    """In a module, one of the parent's rules may make the file."""
    return local(str(PLAN.files[wildcards.key].path)) if PLACE.is_module else []


def panel_context(wildcards):
    rules_of_a_panel = (
        *(rules.collect_tasks, rules.collect_shifts, rules.select_settings, rules.write_report),
        *(rules.summarise_ranks, rules.summarise_variants),
    )
    files = [Path(file).name for rule in rules_of_a_panel for file in rule.output]
    files += [f"figures/{name}.{end}" for name in FIGURES for end in ("png", "pdf")]
    source = PLAN.datasets[wildcards.dataset].files["source"]
    return {"source": str(source.path), "receipt": source.receipt, "files": files}


def screen_notices(wildcards):
    return {"notices": [s.notice for name, s in PLAN.stored.items() if name == wildcards.dataset]}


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
    panel=any_of(panel for _, panel in PLAN.studies),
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
    """A receipt for content that is known beforehand is ancient: checking again reruns nothing."""
    files = PLAN.datasets[wildcards.dataset].files.items()
    return {
        PINNED * file.pinned + role: ancient(file.receipt) if file.pinned else file.receipt
        for role, file in files
    }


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
        file = whereabouts(wildcards)
        size = max(file.get("bytes", 0) / 1e9, file_gb(Path(file["path"])))
        return int(attempt * (10 + per_gb * size))

    return amount

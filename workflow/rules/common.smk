# The paths, the groups of settings and the lists of files that the rules share.

import re

from robid.analyses import ANALYSES
from robid.analyses import figure_names, left_out, table_files
from robid.files.paths import PACKAGE, from_here
from robid.files.writing import file_digest
from robid.methods.registry import DEFAULT_METHODS, focus_of
from robid.screens import SCREEN_TABLES
from robid.settings.dataset import ReadOptions
from robid.settings.study import Design, Scoring, SideStudies, StudySettings
from robid.wiring.fingerprints import fingerprint, library_text
from robid.wiring.job import SIDE
from robid.wiring.plan import BUILT_IN, COMPARED
from robid.wiring.resources import by_cells, by_file, by_input, by_source

STUDY = "results/{dataset}/{panel}"
WORK = f"{STUDY}/work"
MADE_FROM = f"{STUDY}/made_from"
LOGS = "logs/robid/{dataset}/{panel}"
ENVIRONMENT = "../../envs/jobs.yaml"

# Files that a rule takes from several jobs. Filled in from `rules.NAME.output`, they would get a
# module's `prefix` twice in older Snakemake.
ORDERS = f"{WORK}/predictors/{{shard}}.npz"
SHIFTS = f"{WORK}/shifts/{{shard}}.npz"
FITS = f"{WORK}/fits/{{shard}}/{{group}}.npz"

# The keys of the config, as src/settings/study.py groups them.
DRAW_KEYS = list(Design.model_fields)  # seed, predictors, training_cells, repeats, scale, …
SCORING_KEYS = list(Scoring.model_fields)  # overlap_threshold, shift_alpha, bound_level
STUDY_KEYS = list(StudySettings.model_fields)  # all of those, the side studies and `selection`

FIGURE_NAMES = [name for name in figure_names() if name not in left_out(PLAN.config, PLAN.methods)]

COMPARED_TABLES = [f"{STUDY}/{name}" for name in COMPARED]

# A shard is a share of the targets, such as 2of8, or else all side studies.
MAIN_SHARD = r"\d+of\d+"


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=any_of(PLAN.datasets),
    panel=any_of(panel for _, panel in PLAN.studies),
    shard=f"{MAIN_SHARD}|{SIDE}",
    group="[^/]+",
    key="[^/]+",


# Lists of files


def for_each_study(pattern, studies=PLAN.studies):
    """The file for each dataset and panel of the config."""
    return [pattern.format(dataset=dataset, panel=panel) for dataset, panel in studies]


def for_each_shard(pattern):
    def files(wildcards):
        shards = PLAN.shards(wildcards.dataset, wildcards.panel)
        return [pattern.format(**{**wildcards, "shard": shard}) for shard in shards]

    return files


def for_each_group(pattern):
    """The built-in methods are one group, and each of a user's methods is another."""

    def files(wildcards):
        return [pattern.format(**wildcards, group=group) for group in PLAN.groups(wildcards.shard)]

    return files


def for_each_shard_and_group(pattern):
    def files(wildcards):
        return [
            pattern.format(**wildcards, shard=shard, group=group)
            for shard in PLAN.shards(wildcards.dataset, wildcards.panel)
            for group in PLAN.groups(shard)
        ]

    return files


def figure_files(folder, names, category):
    """Each figure in each format. The PNG files also go into `snakemake --report`."""
    files = [f"{folder}/{name}.pdf" for name in names if config["figures"]["pdf"]]
    for name in names:
        files.append(report(f"{folder}/{name}.png", category=category, labels={"figure": name}))
    return files


def table_file(name):
    """The main tables also go into `snakemake --report`."""
    if name not in ("rankings.tsv", "claims.tsv"):
        return f"{STUDY}/{name}"
    return report(f"{STUDY}/{name}", category="{dataset}, {panel}", labels={"table": name})


def receipts_of_own_files(wildcards):
    """A receipt holds the file's hash, so the screen is made again whenever it changes."""
    files = PLAN.datasets[wildcards.dataset].files.values()
    return [file.receipt for file in files if not file.pinned]


def receipts_of_known_files(wildcards):
    """The config has the hash of these, so checking them again must rerun nothing."""
    files = PLAN.datasets[wildcards.dataset].files.values()
    return [ancient(file.receipt) for file in files if file.pinned]


def made_by_parent(wildcards):
    """In a module, one of the parent's rules may make the file."""
    return local(str(PLAN.files[wildcards.key].path)) if PLAN.invocation.is_module else []


# Threads. A cluster job works them out again, so they depend only on the config and the wildcards.


def within_memory(threads, room=40):
    """Fewer with many predictors: the workers together have `room` for so many predictors' draws."""
    return max(min(threads, room // PLAN.config.predictors), 1)


def for_lone_shard(threads):
    """Else one: several shards already keep the cores busy, and a user's method is one process."""

    def of_job(wildcards):
        is_built_in = wildcards.get("group", BUILT_IN) == BUILT_IN
        return threads if wildcards.shard == "1of1" and is_built_in else 1

    return of_job


# Settings that depend on the wildcards


def file_path(wildcards):
    return str(PLAN.files[wildcards.key].path)


def file_settings(wildcards):
    return PLAN.files[wildcards.key].settings.plain()


def of_dataset(part):
    """One part of the dataset's recipe: files, preprocessing, sheet or expected."""
    return lambda wildcards: PLAN.datasets[wildcards.dataset].recipe[part]


def receipts(wildcards):
    """Those of the source and of any further file, by role."""
    made_by = {
        "downloaded": rules.download_file,
        "verified": rules.verify_file,
        "simulated": rules.simulate_screen,
    }
    files = PLAN.datasets[wildcards.dataset].files.items()
    return {role: made_by[file.how].output.receipt.format(key=file.key) for role, file in files}


def source_path(wildcards):
    return str(PLAN.datasets[wildcards.dataset].files["source"].path)


def read_options(wildcards):
    return PLAN.datasets[wildcards.dataset].settings.part(ReadOptions).changed()


def panel_entry(wildcards):
    return PLAN.panels[wildcards.dataset][wildcards.panel]


def side_studies(wildcards):
    """`coverage` and `sensitivity`, which decide nothing in the other shards."""
    return PLAN.config.part(SideStudies).plain() if wildcards.shard == SIDE else None


def all_methods(wildcards):
    return [method.plain() for method in PLAN.methods]


def shard_methods(wildcards):
    return [method.plain() for method in PLAN.methods_of(wildcards.shard)]


def group_methods(wildcards):
    return [method.plain() for method in PLAN.groups(wildcards.shard)[wildcards.group]]


def users_method_file(wildcards):
    """None for the built-in methods. The job's record notes what else that file loads."""
    return place_of(PLAN.groups(wildcards.shard)[wildcards.group][0].code)


def place_of(file):
    """A method's file, and the folder of its helpers, which changes if a link on the way does."""
    return {"path": from_here(file), "folder": from_here(file.resolve().parent)} if file else None


def stored_screen_notice(wildcards):
    stored = PLAN.stored.get(wildcards.dataset)
    return stored.notice if stored else None


def screen_may_differ(wildcards):
    """From the one that a clean run would make. The report must then say so."""
    stored = PLAN.stored.get(wildcards.dataset)
    return bool(stored and not stored.as_fresh)


# Code that a script reaches by name, so that the script's own fingerprint does not cover it


def group_code(wildcards):
    """A user's method may call anything in the library."""
    methods = PLAN.groups(wildcards.shard)[wildcards.group]
    return library_text() if methods[0].code else built_in_code(methods)


def built_in_code(methods):
    functions = {f"methods.{m.method}:{m.description.function}" for m in methods if m.method}
    return fingerprint(*sorted(functions))


def analyses_code(*parts):
    return fingerprint(*(f"analyses.{name}:{part}" for name in ANALYSES for part in parts))

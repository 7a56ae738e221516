# The paths, the groups of settings and the lists of files that the rules share.

import re

from robid.analyses import PAGE_FIGURES, figure_names, list_figures_not_run, table_files
from robid.files.paths import PACKAGE, relative_to_run_folder
from robid.files.writing import hash_file
from robid.methods.registry import DEFAULT_METHODS, find_focus
from robid.screens import SCREEN_TABLES
from robid.settings.dataset import ReadOptions
from robid.settings.study import Design, Scoring, SideStudies, StudySettings
from robid.wiring.fingerprints import (
    TABLE_PARTS,
    fingerprint_analyses,
    fingerprint_methods,
    hash_library,
)
from robid.wiring.job import SIDE
from robid.wiring.other_tags import COMPARED_TABLES
from robid.wiring.resources import (
    limit_threads_by_memory,
    scale_with_input,
    scale_with_source,
    threads_for_tables,
    threads_if_single_shard,
)

STUDY = "results/{dataset}/{panel}"
WORK = f"{STUDY}/work"
MADE_FROM = f"{STUDY}/made_from"
LOGS = "logs/robid/{dataset}/{panel}"
ENVIRONMENT = "../../envs/jobs.yaml"

# Files that a rule takes from several jobs. They are written out here, because older Snakemake
# would give them a module's `prefix` twice if they were filled in from `rules.NAME.output`.
ORDERS = f"{WORK}/predictors/{{shard}}.npz"
SHIFTS = f"{WORK}/shifts/{{shard}}.npz"
FITS = f"{WORK}/fits/{{shard}}/{{group}}.npz"

# The keys of the config, as src/settings/study.py groups them.
DRAW_KEYS = list(Design.model_fields)  # seed, predictors, training_cells, repeats, scale, …
SCORING_KEYS = list(Scoring.model_fields)  # overlap_threshold, shift_alpha, bound_level
STUDY_KEYS = list(StudySettings.model_fields)  # all of those, the side studies and `selection`

# The settings of the side studies. Only jobs of the shard `side` depend on them.
SIDE_STUDIES = PLAN.config.part(SideStudies).to_dict()

FOCUS = find_focus(PLAN.config.focus, PLAN.methods).name  # the method that others are compared with
EXTRA_METHODS = [method for method in PLAN.methods if method.name not in DEFAULT_METHODS]

TEMPLATE_HASH = hash_file(PACKAGE / "report" / "page.html.j2")  # no fingerprint covers the page

SIDE_TABLES = table_files(["SIDE_TABLES"])
FIGURE_NAMES = [
    name
    for name in (figure_names() if PLAN.config.figures.all else PAGE_FIGURES)
    if name not in list_figures_not_run(PLAN.config, PLAN.methods)
]
COMPARED_FILES = [f"{STUDY}/{name}" for name in COMPARED_TABLES]
SCREEN_FILES = [f"results/{{dataset}}/{name}.tsv" for name in SCREEN_TABLES]

# A shard is a share of the targets, such as 2of8. Only a user's methods are also fitted on `side`.
MAIN_SHARD = r"\d+of\d+"


def match_any_of(names):
    """Return a regular expression that matches just these names, and nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=match_any_of(PLAN.datasets),
    panel=match_any_of(panel for _, panel in PLAN.studies),
    shard=MAIN_SHARD,
    group="[^/]+",
    key="[^/]+",


# Lists of files


def for_each_study(pattern, studies=PLAN.studies):
    """Return the path that `pattern` gives for each dataset and panel of the config."""
    return [pattern.format(dataset=dataset, panel=panel) for dataset, panel in studies]


def for_each_shard(pattern):
    """Return an input function that fills `pattern` in for each shard and group of methods."""

    def files(wildcards):
        shards = PLAN.list_shards(wildcards.dataset, wildcards.panel)
        known = {**wildcards, "shard": shards, "group": list(PLAN.group_methods(shards[0]))}
        return expand(pattern, **known)

    return files


def get_figure_files(folder, names, category):
    """Return each figure's path in each format. The PNG files also go into `snakemake --report`."""
    files = [f"{folder}/{name}.pdf" for name in names if config["figures"]["pdf"]]
    for name in names:
        files.append(report(f"{folder}/{name}.png", category=category, labels={"figure": name}))
    return files


def get_table_files():
    """Return the paths of a study's main tables. Two of them also go into `snakemake --report`."""
    files = {name: f"{STUDY}/{name}" for name in table_files(["TABLES"])}
    for name in ("rankings.tsv", "claims.tsv"):
        files[name] = report(files[name], category="{dataset}, {panel}", labels={"table": name})
    return list(files.values())


# Such a record holds the file's hash, so the screen is made again whenever the file changes.
def get_unpinned_records(wildcards):
    """Return the records of the dataset's files whose content the config does not settle."""
    files = PLAN.datasets[wildcards.dataset].files.values()
    return [file.record for file in files if not file.is_pinned]


# These are `ancient`, since a record that is merely newer must rerun nothing. But one that this run
# will write again must not be: Snakemake does not ask whether the jobs below a job that runs are
# outdated, and would then not run them either.
def get_pinned_records(wildcards):
    """Return the records of the dataset's files whose content the config settles, as by a hash."""
    files = [file for file in PLAN.datasets[wildcards.dataset].files.values() if file.is_pinned]
    return [file.record if PLAN.will_verify(file) else ancient(file.record) for file in files]


def get_file_from_parent(wildcards):
    """Return the user's file as an input if robid is a module, since the parent may make it."""
    return local(str(PLAN.files[wildcards.key].path)) if PLAN.invocation.is_module else []


def require_other_tags(wildcards):
    """Add no input, but end the run if a run in `compare_tags` is missing or outdated."""
    if not PLAN.invocation.in_cluster_job:  # that was checked before the job was sent
        PLAN.require_other_tags()
    return []


# Settings that depend on the wildcards


# Where an input file lies, and its entry in the config. The wildcard `key` already changes with all
# of that which matters, so they are passed as context.
INPUT_FILE_CONTEXT = {
    "path": lambda wildcards: str(PLAN.files[wildcards.key].path),
    "file": lambda wildcards: PLAN.files[wildcards.key].settings.to_dict(),
}


def get_screen_setting(part):
    """Return a function that gives one of the settings behind the job's screen."""
    return lambda wildcards: PLAN.datasets[wildcards.dataset].screen_settings[part]


def get_input_records(wildcards):
    """Return the path of the record of each of the dataset's files, by the file's role."""
    files = PLAN.datasets[wildcards.dataset].files
    # The rule's own output has a module's `prefix`, which `file.record` lacks.
    outputs = {role: getattr(rules, file.rule).output for role, file in files.items()}
    return {role: outputs[role].input_record.format(key=files[role].key) for role in files}


def get_source_path(wildcards):
    """Return the path of the file that the dataset's screen is made from."""
    return str(PLAN.datasets[wildcards.dataset].files["source"].path)


def is_source_downloaded(wildcards):
    """Return whether robid can download the file that the dataset's screen is made from."""
    return PLAN.datasets[wildcards.dataset].files["source"].how == "downloaded"


def get_read_options(wildcards):
    """Return the dataset's settings for reading its source that differ from their defaults."""
    return PLAN.datasets[wildcards.dataset].settings.part(ReadOptions).changed()


def get_expected_figures(wildcards):
    """Return the dataset's `expected`: known counts of its cells and genes, to check against."""
    return PLAN.datasets[wildcards.dataset].settings.expected.changed()


def get_panel(wildcards):
    """Return the definition of the job's panel."""
    return PLAN.panels[wildcards.dataset][wildcards.panel]


def methods_to_dicts(methods):
    """Return each method's name and settings as a dict, as a job's settings hold them."""
    return [method.to_dict() for method in methods]


def needs_cross_validation(wildcards):
    """Return whether the job must cross-validate: in the main study under `selection: training`."""
    return PLAN.config.selection == "training" and wildcards.shard != SIDE


def get_group_methods(wildcards):
    """Return the methods that the job fits: all built-in ones, or one of the user's."""
    return PLAN.group_methods(wildcards.shard)[wildcards.group]


# A method's folder holds its helpers, and changes if a link on the way is pointed elsewhere. The
# job's record notes which other files the method loads.
def locate_method_files(methods):
    """Return the file and the resolved folder of each of the user's methods, by its name."""
    paths = {m.name: (m.code, m.code.resolve().parent) for m in methods if m.code}
    return {name: list(map(relative_to_run_folder, pair)) for name, pair in paths.items()}


def get_stored_screen_notice(wildcards):
    """Return the notice that the source is gone and a stored screen is used, or None."""
    stored = PLAN.stored_screens.get(wildcards.dataset)
    return stored.notice if stored else None


def has_screen_from_other_code(wildcards):
    """Return whether the source is gone, and other code than today's made the stored screen."""
    stored = PLAN.stored_screens.get(wildcards.dataset)
    return bool(stored and not stored.has_current_code)


def get_group_fingerprint(wildcards):
    """Return the fingerprint of a job's methods. A user's may call anything in the library."""
    methods = get_group_methods(wildcards)
    return hash_library() if methods[0].code else fingerprint_methods(methods)

# The paths and the lists of files that the rules share.

import re

from robid.analyses.names import figure_names, table_files
from robid.screens import SCREEN_TABLES
from robid.wiring.job import PINNED, SIDE
from robid.wiring.jobs_for_rules import analyses_code, template_code
from robid.wiring.resources import by_cells, by_file, by_input, by_source

STUDY = "results/{dataset}/{panel}"
WORK = f"{STUDY}/work"
MADE_FROM = f"{STUDY}/made_from"
LOGS = "logs/{dataset}/{panel}"
STYLE = PLAN.config.figures


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=any_of(PLAN.datasets),
    panel=any_of(panel for _, panel in PLAN.studies),
    shard=rf"\d+of\d+|{SIDE}",
    group="[^/]+",
    key="[^/]+",


def for_each_study(pattern, studies=PLAN.studies):
    return [pattern.format(dataset=dataset, panel=panel) for dataset, panel in studies]


def for_each_shard(pattern, *more):
    def files(wildcards):
        shards = [*PLAN.shards(wildcards.dataset, wildcards.panel), *more]
        return [pattern.format(**{**wildcards, "shard": shard}) for shard in shards]

    return files


def if_sharded(files):
    return lambda wildcards: [] if wildcards.shard == "1of1" else files(wildcards)


def for_each_group(pattern):
    def files(wildcards):
        return [pattern.format(**wildcards, group=group) for group in PLAN.groups(wildcards.shard)]

    return files


def figure_files(folder, names, category):
    """Each figure in each format. The PNG files also go into `snakemake --report`."""
    files = [f"{folder}/{name}.pdf" for name in names if STYLE.pdf]
    for name in names:
        files.append(report(f"{folder}/{name}.png", category=category, labels={"figure": name}))
    return files


def table_file(name):
    """The main tables also go into `snakemake --report`."""
    if name not in ("rankings.tsv", "claims.tsv"):
        return f"{STUDY}/{name}"
    return report(f"{STUDY}/{name}", category="{dataset}, {panel}", labels={"table": name})


def receipts(wildcards):
    """A receipt for content that is known beforehand is ancient: checking again reruns nothing."""
    return {
        PINNED * file.pinned + role: ancient(file.receipt) if file.pinned else file.receipt
        for role, file in PLAN.datasets[wildcards.dataset].files.items()
    }


def made_by_parent(wildcards):
    """In a module, one of the parent's rules may make the file."""
    return local(str(PLAN.files[wildcards.key].path)) if PLAN.invocation.is_module else []

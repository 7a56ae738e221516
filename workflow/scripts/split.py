from library import running

from robid.study.records import write_records
from robid.study.shard import read_experiments
from robid.study.split import split

with running(snakemake):
    limits = snakemake.params.limits
    splits = (split(*experiment, **limits) for experiment in read_experiments(snakemake.input))
    write_records(snakemake.output.split, splits)

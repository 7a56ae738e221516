from library import running

from robid.study.records import write_records
from robid.study.score import score
from robid.study.shard import read_tasks

with running(snakemake):
    tasks = read_tasks(snakemake.input, snakemake.params.methods)
    write_records(snakemake.output.scores, map(score, tasks))

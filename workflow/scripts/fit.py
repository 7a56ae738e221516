from library import running

from robid.study.fit import fit_shard
from robid.study.instances import Instance
from robid.study.records import write_records

with running(snakemake):
    fits = fit_shard(Instance(**snakemake.params.method), snakemake.input, snakemake.params.sample)
    write_records(snakemake.output.fits, fits)

from library import running

from robid.study.simulations import World, write_simulations

with running(snakemake):
    write_simulations(World(**snakemake.params.world), snakemake.output)

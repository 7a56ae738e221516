# snakemake --profile config/profiles/slurm
# It needs the `slurm` extra. Each rule brings its own threads, memory and run time.
executor: slurm
jobs: 50
latency-wait: 60
rerun-incomplete: true
retries: 1 # a second attempt gets twice the memory and time
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

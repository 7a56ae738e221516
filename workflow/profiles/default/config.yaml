# Snakemake looks for this file beside the Snakefile, and there are two of those.
scheduler: greedy # the default one needs the cbc solver, which does not run everywhere
rerun-incomplete: true
quiet: [host] # the banner on this machine

# snakemake --cores 8 --configfile config/examples/several_panels.yaml
# This studies two panels of genes, a built-in one and one that is listed here, and compares them.
dataset: demo
panel: [most_expressed_8, chosen]
panels:
  chosen:
    genes: [SIM1, SIM2, SIM3, SIM4, SIM5, SIM6, SIM30]
    targets: [SIM1, SIM2, SIM3, SIM4, SIM30] # only these genes are predicted

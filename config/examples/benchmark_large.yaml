# snakemake --cores 8 --configfile config/examples/benchmark_large.yaml
# The benchmark on four whole screens, 4.9 GB in all. It has only been planned, and rehearsed on
# a small simulated file in their layout. We have no result from the real ones.
dataset: [k562_scperturb, rpe1_scperturb, hepg2, jurkat]
methods:
  [mean, ols, ridge, anchor, drig, icp, rob_id, rob_id_auto, rob_id_gate, rob_id_gene,
   rob_id_adapt, group_dro, vrex, irm, boosting]
focus: rob_id
selection: training
training_cells: 100
coverage: null
sensitivity: null
planted: null

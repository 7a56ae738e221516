# snakemake --cores 8 --configfile config/examples/benchmark.yaml
# Every built-in method, tuned on the training cells, on three small real datasets. To enter a method
# of your own, add its file to `methods` and its name as `focus`.
dataset: [rpe1_small, light_tunnel, gasperini_small]
methods:
  [mean, ols, ridge, anchor, drig, icp, rob_id, rob_id_auto, rob_id_gate, rob_id_gene,
   rob_id_adapt, group_dro, vrex, irm, boosting]
focus: rob_id
selection: training
training_cells: 100
coverage: null
sensitivity: null
planted: null

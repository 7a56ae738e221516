# snakemake --cores 8 --configfile config/examples/benchmark.yaml
# This compares every built-in method, tuned on the training cells, on three small real datasets.
# To enter a method of your own, add its file to `methods`, and give its name as `focus`.
dataset: [rpe1_small, light_tunnel, gasperini_small]
methods:
  [mean, ols, ridge, anchor, anchor_ridge, drig, icp, rob_id, rob_id_auto, rob_id_gate, gate_0,
   rob_id_gene, rob_id_adapt, group_dro, vrex, irm, boosting]
method_settings:
  anchor_ridge:
    method: anchor
    penalty: 1
    grid:
      gamma: [0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000]
      penalty: [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
  gate_0: {method: rob_id_gate, carry_over: 0}
method_labels: {anchor_ridge: Anchor with ridge, gate_0: Gate without carry-over}
focus: rob_id
selection: training
training_cells: 100
coverage: null
sensitivity: null
planted: null

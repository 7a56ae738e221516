# The defaults. Edit them here, or override them with --config or --configfile.
# README.md in this folder describes every setting.

dataset: k562 # demo, a name in the catalogue or under `datasets`, a path, or a list of these
panel: always_active # perturbed, most_expressed_30, drig10, a name under `panels`, a path, or a list
methods: [mean, ols, ridge, anchor, drig, icp, rob_id, rob_id_gene, rob_id_adapt]
seed: 0

datasets:
#  mine: {path: cells.h5ad}

panels:
#  ribosome: {genes: [RPL5, RPL15, RPL18, RPS3, RPS5, RPS19]}

# Tasks and training
predictors: 3
training_cells: 20
repeats: 10
weights: cells
scale: log1p
span: mean
span_alpha: 0.01

# Test shifts
overlap_threshold: 0.9
shift_alpha: 0.01
strengths: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
unseen_shares: [0, 0.33, 0.67, 1]

# Each method's fixed setting, and the grid from which the other rules select
selection: fixed
method_settings:
  ridge:
    penalty: 1
    grid:
      penalty: [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, .inf]
  anchor:
    gamma: 50
    grid:
      gamma: [0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000, .inf]
  drig:
    gamma: 50
    grid:
      gamma: [0, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10000, .inf]
  icp:
    alpha: 0.05
    grid:
      alpha: [0, 1.0e-12, 1.0e-6, 0.0001, 0.001, 0.01, 0.05, 0.1, 0.2, 0.5, 0.9, 1]
  rob_id:
    gamma: 50
    c_ker: 1
    grid:
      gamma: [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 50, .inf]
      c_ker: [0, 0.03, 0.1, 0.3, 1, 3, .inf]
  rob_id_gene: {gamma: 50, c_ker: 1}
  rob_id_adapt: {c_ker: 1}

# Side studies. They and rob_id_adapt run on at most `sample_targets` targets.
sample_targets: 30
coverage:
  predictors: 8
  perturbations: [1, 2, 4, 8]
  repeats: 20
sensitivity:
  scale: [log1p, sqrt, linear]
  training_cells: [10, 20, 50]
  weights: [cells, uniform]

# These change no number.
shards: auto
figures: {dpi: 200, font_size: 9, pdf: true}
download: {attempts: 5, backoff: 1, timeout: 60}

# The `theory` target
theory:
  dimension: 10
  rank: 4
  c_ker: 1
  gamma: 5
  strengths: [0, 1, 2, 3, 4, 6, 8, 10]
  training_cells: 10000
  test_cells: 5000
  sample_sizes: [30, 100, 300, 1000, 3000, 10000]
  repeats: 50

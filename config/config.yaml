# The defaults. Edit them here, or override them with --config or --configfile.
# README.md in this folder describes every setting.

dataset: k562 # demo, a name in the catalogue or under `datasets`, a path, or a list of these
panel: auto # always_active, perturbed, most_expressed_30, a name under `panels`, a path, or a list
seed: 0
tag: null # a name, to keep these results beside those of other settings
compare_tags: [] # finished runs under these tags join the comparison; "" is the untagged run

datasets:
#  mine: {path: cells.h5ad}

panels:
#  ribosome: {genes: [RPL5, RPL15, RPL18, RPS3, RPS5, RPS19]}

# All built-in methods but group_dro, vrex, irm and boosting run, each at its own fixed setting
# and with its own grid, unless you say:
# methods: [mean, ols, anchor, rob_id]
# method_settings:
#   rob_id: {gamma: 5, grid: {gamma: [1, 5, 50]}}

# Tasks and training
predictors: 3
train_on: each # predictors, or a list of perturbations
training_cells: auto # a number, or all
repeats: 10
weights: cells
scale: log1p
adjust: [] # any of batch, depth
planted_effect: 0 # add causal effects of this size to the predicted gene
span: mean
span_alpha: 0.01

# Test shifts
overlap_threshold: 0.9
shift_alpha: 0.01
bound_level: 0.9
strengths: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
unseen_shares: [0, 0.33, 0.67, 1]

# The rule by which a setting is picked from each grid
selection: fixed # training, cross_target (which sees other targets' test shifts) or oracle
focus: rob_id # the method that the others are compared with
method_labels: {} # the names to print, as in {rob_id: Ours}

# Side studies. They and rob_id_adapt run on at most `sample_targets` targets.
sample_targets: 30
coverage:
  predictors: 8
  perturbations: [1, 2, 4, 8]
  repeats: 20
sensitivity:
  adjust: [none, batch, depth]
  predictors: [3, 8]
  scale: [log1p, sqrt, linear]
  training_cells: [10, 20, 50]
  weights: [cells, uniform]
planted:
  sizes: [0, 0.1, 0.25, 0.5]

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

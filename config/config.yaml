# These are the default settings. Edit them here, or override them with --config or --configfile.
# README.md in this folder describes every setting. In a setting's name, `target` means the gene
# that is predicted, and not the gene that a guide knocks down.

# The cells: demo, a name in catalogue.yaml or under `datasets`, a path, or a list of these.
# k562 is Replogle's K562 screen, a download of 10.7 GB. demo is simulated, and needs none.
dataset: k562
# The genes to study: auto for the dataset's own panel, always_active, perturbed, most_expressed_30,
# a name under `panels`, the path of a gene list, or a list of these.
panel: auto
seed: 0
tag: null # a name that keeps these results beside those of other settings
compare_tags: [] # finished runs under these tags join the comparison; "" is the run without a tag

datasets:
#  mine: {path: cells.h5ad}

panels:
#  ribosome: {genes: [RPL5, RPL15, RPL18, RPS3, RPS5, RPS19]}

# By default, all built-in methods run except group_dro, vrex, irm and boosting. Each has a fixed
# setting, and most have a grid of other settings to tune on. To change that, write for example:
# methods: [mean, ols, anchor, rob_id]
# method_settings:
#   rob_id: {gamma: 5, grid: {gamma: [1, 5, 50]}}

# Training
predictors: 3 # the number of genes from which each gene is predicted
train_on: each # each predictor's perturbation in turn; or `predictors` for all at once, or a list
training_cells: auto # the cells drawn from each training perturbation; or a number, or all
repeats: 10 # how often those cells are drawn
weights: cells # the controls and each perturbation count by their cells; or uniform
scale: log1p # or sqrt, or linear
adjust: [] # remove the effect of batch, of depth (a cell's total count), or of both
planted_effect: 0 # add causal effects of this size to the predicted gene
span: mean # find the directions that training shifted from the means; or second_moment
span_alpha: 0.01 # the significance level for such a direction

# Testing
overlap_threshold: 0.9 # a test shift is identifiable if this share of it lies in those directions
shift_alpha: 0.01 # the significance level for whether a perturbation shifts the predictors at all
bound_level: 0.9 # the chance with which a bound on the error should hold for a new perturbation
strengths: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9] # the shares of test cells in the curves
unseen_shares: [0, 0.33, 0.67, 1] # one plot of curves for each share of non-identifiable shifts

# How each method's setting is picked from its grid: fixed (no tuning), training (cross-validation),
# cross_target (on the other predicted genes' test shifts) or oracle (on the gene's own test shifts).
selection: fixed
focus: rob_id # the method that the others are compared with
method_labels: {} # the methods' names as they are printed, as in {rob_id: Ours}

# Side studies repeat the study under other designs. Set one to null to leave it out.
sample_targets: 30 # they and rob_id_adapt run on at most this many predicted genes
coverage: # train on more and more perturbations
  predictors: 8
  perturbations: [1, 2, 4, 8]
  repeats: 20
sensitivity: # change one setting at a time
  adjust: [none, batch, depth]
  predictors: [3, 8]
  scale: [log1p, sqrt, linear]
  training_cells: [10, 20, 50]
  weights: [cells, uniform]
planted: # add causal effects of each of these sizes
  sizes: [0, 0.1, 0.25, 0.5]

# These change no number in the results.
shards: auto # the number of jobs over which the predicted genes are divided
figures: {dpi: 200, font_size: 9, pdf: true, all: false}
download: {attempts: 5, backoff: 1, timeout: 60}

# The simulations that `snakemake theory` runs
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

# snakemake --cores 8 --configfile config/examples/own_methods.yaml
# This adds four methods: anchor regression at another setting, and three Python files.
dataset: demo
methods: [mean, ols, anchor, anchor_500, rob_id, blend, quadratic, adapted]
method_settings:
  anchor_500: {method: anchor, gamma: 500}
  blend:
    file: config/examples/blend.py
    weight: 0.5
    grid: {weight: [0, 0.25, 0.5, 0.75, 1]}
  quadratic: {file: config/examples/quadratic.py, degree: 2, alpha: 10}
  adapted: {file: config/examples/adapted.py, c_ker: 1}

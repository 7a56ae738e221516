"""Describe environments by their moments, and find the directions in which they have shifted.

An environment is the cells of one perturbation, or the controls, which are called the reference.
Linear methods need only each environment's size, mean and second moment, so start reading at
`moments.py`. `span.py` holds the span of the training shifts, which `mean_span.py` or
`second_moment_span.py` estimates. `training.py` bundles both into what a method is fitted on, and
`overlap.py` measures how much of a test shift lies inside the span.

In the formulas, Z = (X, Y) is the d predictors and then the target, centred on the reference mean.
Environment e has the weight w_e, the mean μ_e and the second moment G_e = E[ZZᵀ], and e = 0 is the
reference. L_e(β) is the mean squared error of the coefficients β there. The columns of S are a
basis of the span, those of N a basis of its complement, and β^S is the part of the causal
coefficients that lies inside the span.

A shape that starts with "..." may have leading batch axes, so that one call serves thousands of
training draws.
"""

"""Fit, validate, save and apply one model that predicts one response.

A study compares methods, while this package gives the user a single `Model`. docs/model.md explains
it. Start with `fit_model` in fit.py, and then read model.py, which applies the result. recipe.py
has the statistical method, and validation.py its cross-validation. reading.py, normalisation.py,
scaling.py and scale_check.py bring a file's values to the training scale. schema.py defines what a
model holds, and storage.py writes that as JSON.

The *response* is what is predicted: a gene, the mean of several (a *signature*), or a column of
`obs`. An *own* perturbation knocks down only predictors. A *hit* is a perturbation that clearly
moves the response's mean.
"""

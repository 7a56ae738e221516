"""One predictor for one response: fit, validate, save and apply. docs/model.md explains it."""

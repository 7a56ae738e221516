"""Regression under shifts that training never showed.

The estimators are in `robid.methods` and the risks in `robid.theory`. Nothing is imported here,
because every workflow job pays for this file.
"""

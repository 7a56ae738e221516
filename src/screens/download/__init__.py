"""Fetch a dataset's files, and tell whether they are the expected ones."""

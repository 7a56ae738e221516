"""Download a dataset's files, and check that they are the expected ones.

Start with `transfer.py`, which tries each URL and resumes after an interruption. `replies.py` makes
one HTTP request and interprets the reply, and `checksums.py` checks sizes and hashes.
"""

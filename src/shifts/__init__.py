"""Environments as moments, the span of their shifts, and a test shift's overlap with it.

Arrays may carry leading batch axes, so that one call serves thousands of training draws.
"""

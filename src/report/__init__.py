"""Figures and the HTML page. They only show what the result tables hold."""

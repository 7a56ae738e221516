"""Present a study's results: as figures, as an HTML page and as text for the terminal.

Everything here is made from the finished tables alone, so stored results can be shown again without
their cells. The analyses supply the single figures and sections. Start with `page.py`, which puts
them together. `figures.py` renders the figures, `headline.py` writes the terminal's text and the
warnings, and `comparison/` shows several studies side by side.
"""

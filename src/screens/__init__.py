"""Files in, one normalised screen out. Nothing here knows of regression."""

# The tables that lie beside screen.h5ad. `tables.screen_tables` makes them.
SCREEN_TABLES = ("preprocessing", "known_figures", "inputs")

"""Turn a panel's name, file or rule into the genes of a study.

This happens in two steps, since the workflow plans before any screen exists. `entry.py` reads what
the config says, with `gene_files.py` for a file. Once there is a screen, `panel.py` finds the genes
in it, with `gene_tables.py` to choose among a file's cells. Start reading at `resolve_panel` in
`panel.py`.
"""

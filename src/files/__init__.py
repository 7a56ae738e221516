"""Find, read and write files, whatever they hold. Nothing here knows of cells or genes.

Start with `writing.py`, through which every output is written atomically. `ownership.py` keeps
robid from replacing a file that it did not write, `paths.py` finds robid's own files and the
user's, and `text.py` decodes text files as people save them.
"""

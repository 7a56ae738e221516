"""What only Snakemake needs: the plan, the jobs and their records, and the working files.

All but `working_files` is loaded by every invocation, and so imports no NumPy.
"""

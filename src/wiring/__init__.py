"""The code between Snakemake and the library, which `robid.run_study` does not need.

Start with `rules.py`, which has the helpers that every rule uses. `plan.py` turns the config into
the datasets, panels and methods of a run. `runner.py` runs one job, as `job.py` describes it, and
then writes the job's record: a JSON file that notes what the job made, and from what. `records.py`
decides from that record whether the job must run again. docs/workflow.md gives the reasons for this
design.

Every invocation of Snakemake loads all modules here but `working_files`, so they import no NumPy.
"""

# Find the library, make the plan, and have Snakemake rerun whatever its records say is outdated.

import runpy
import sys
from pathlib import Path

LAUNCHER = Path(str(workflow.current_basedir)).parent / "scripts" / "run_job.py"
if not LAUNCHER.is_file():
    sys.exit(
        "Error: robid cannot be a remote module, because its rules need the library in src/. "
        "Clone it, and give `snakefile` the path of workflow/Snakefile in the clone."
    )
runpy.run_path(str(LAUNCHER))

from robid.wiring.hooks import set_up

PLAN, JOBS = set_up(workflow, config, LAUNCHER)

# Not `script:`, which fails on a space in Python's path and reruns on an edited comment.
RUN_JOB = "{params.job.command:q} {log:q} <<< {params.job.json:q}"
ENVIRONMENT = "../../envs/jobs.yaml"

# Find the library, check the config, and define the three helpers. A rule NAME has:
#
#   input:   unless_current("NAME")        which reruns it unless its record still holds
#   output:  record=f"{MADE_FROM}/…json"   that record: what its result was made from
#   params:  settings=settings("KEY", …)   keys of the config, and further values as name=value.
#                                          Those under context={…}, such as URLs, rerun nothing.
#   shell:   run()                         which calls `main(job)` in scripts/NAME.py
#
# The script finds them in job.input["name"], job.output["name"], job.settings["KEY"],
# job.context["name"], job.wildcards["name"] and job.threads. A plain Snakemake rule works too.

import runpy
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

LAUNCHER = Path(str(workflow.current_basedir)).parent / "scripts" / "run_job.py"
if LAUNCHER.is_file():
    runpy.run_path(str(LAUNCHER))  # from here on, `robid` is the library beside these rules
elif not find_spec("robid") or getattr(__import__("robid"), "__version__", "") != VERSION:
    sys.exit(
        f"Error: As a remote module robid needs version {VERSION} of its library beside Snakemake. "
        "Install that with pip, from the same repository and tag as the module."
    )

from robid.wiring.rules import Rules

ROBID = Rules(workflow, rules, config, OWN_SETTINGS)
unless_current = ROBID.unless_current
settings = ROBID.settings
run = ROBID.run
PLAN = ROBID.plan
config = PLAN.settings  # now with every default


onstart:
    if not PLAN.invocation.is_verbose:
        ROBID.terminal.shorten()


onsuccess:
    # Cancel the timer that the scheduler leaves running, which would delay the answer by a second.
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()

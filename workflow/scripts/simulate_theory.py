"""Run the theory's simulations, and write a table for each.

The config's methods beyond the defaults join the simulation of the shift's strength. One that
cannot be fitted there is left out, and methods.tsv says why.
"""

import logging
from functools import partial
from pathlib import Path

import pandas as pd

from robid.methods.fit import raise_if_machine_failed
from robid.study.simulations import SIMULATIONS, World, error_against_strength, linear_fits
from robid.tables import write_tsv
from robid.wiring.job import Job
from robid.wiring.working_files import load_methods


def main(job: Job) -> None:
    world = World(**job.settings["theory"], seed=job.settings["seed"])
    extra_fits = {}
    rows = []
    for method in load_methods(job):
        try:
            extra_fits[method.name] = linear_fits(world, method)
            note = ""
        except Exception as error:  # a user's code may raise anything
            raise_if_machine_failed(method.name, error)
            note = str(error) or type(error).__name__
            logging.getLogger("robid").warning("The theory leaves out %s: %s.", method.name, note)
        rows.append((method.name, method.method, note))
    methods = pd.DataFrame(rows, columns=["method", "built_in", "note"])
    write_tsv(job.output["methods"], methods, simulated=True)
    simulations = SIMULATIONS | {"strength": partial(error_against_strength, extra_fits=extra_fits)}
    for path in map(Path, job.output["tables"]):
        write_tsv(path, simulations[path.stem](world), simulated=True)

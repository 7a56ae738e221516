from library import running

from robid.study.cells import PanelInfo
from robid.study.instances import instances
from robid.study.records import read_records
from robid.study.score import Scores
from robid.study.selection import select

with running(snakemake):
    info = PanelInfo.read(snakemake.input.panel)
    methods = instances(snakemake.params.methods)
    scores = (scored for path in snakemake.input.scores for scored in read_records(path, Scores))
    select(scores, methods, info.simulated, snakemake.output)

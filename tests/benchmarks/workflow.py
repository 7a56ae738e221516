"""The whole workflow on the full-size stand-in, downloaded from a server on loopback.

python -m tests.benchmarks.workflow SCRATCH
"""

import filecmp
import hashlib
import shutil
import statistics

import yaml

from tests.benchmarks.measure import SNAKEMAKE, arguments, measure, standin
from tests.server import serve


def main():
    scratch, table = arguments(__doc__)
    source, folder = standin(scratch, table), scratch / "run"
    shutil.rmtree(folder, ignore_errors=True)
    with source.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def run(name, cores, *config):
        options = ["--cores", cores, "--directory", folder, "--configfile", scratch / "urls.yaml"]
        options += ["--config", *config] if config else []
        return measure(*SNAKEMAKE, *options, log=scratch / f"{name}.log")

    with serve({"k562": source, "s2": table}) as server:
        strong = {"urls": [f"{server.url}/s2"]}
        k562 = {"urls": [f"{server.url}/k562"], "sha256": sha256, "strong_perturbations": strong}
        (scratch / "urls.yaml").write_text(yaml.safe_dump({"datasets": {"k562": k562}}))
        print(f"Default run, from download to report: {run('default', 8)}", flush=True)
    print((folder / "results/k562/known_figures.tsv").read_text())

    empty = scratch / "empty" / "Snakefile"
    empty.parent.mkdir(exist_ok=True)
    empty.write_text("rule all:\n    input: 'Snakefile',\n")  # it exists, so no job runs
    bare = [*SNAKEMAKE, "--cores", 8, "--snakefile", empty, "--directory", empty.parent]
    pairs = [(run("nothing", 8).seconds, measure(*bare).seconds) for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(f"Nothing to do: {ours:.2f} s; empty workflow {theirs:.2f} s; {ours / theirs:.2f} times")

    rows = (folder / "results/k562/always_active/tasks.tsv").read_text().splitlines()[1:]
    print(f"The default panel has {len(rows)} targets.")
    results = folder / "results/k562/perturbed"
    two = run("two_cores", 2, "panel=perturbed")
    print(f"panel=perturbed on 2 cores: {two}", flush=True)
    print(f"Its report has {(results / 'report.html').stat().st_size / 1e6:.1f} MB.")

    rows = (results / "tasks.tsv").read_text().splitlines()[1:]
    (scratch / "another.txt").write_text("\n".join(row.split("\t")[0] for row in rows[::22][:28]))
    print(f"Another 28 genes: {run('swap', 2, f'panel={scratch}/another.txt')}", flush=True)

    first = results.rename(results.with_name("two_cores"))
    one = run("one_core", 1, "panel=perturbed")
    print(f"panel=perturbed on 1 core: {one}; {one.seconds / two.seconds:.2f} times as long")
    same = all(filecmp.cmp(t, results / t.name, shallow=False) for t in first.glob("*.tsv"))
    print(f"The tables of the two runs are {'identical' if same else 'DIFFERENT'}.")


if __name__ == "__main__":
    main()

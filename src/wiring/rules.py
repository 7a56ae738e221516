"""The three helpers that tie a rule to its script: `unless_current`, `settings` and `run`.

Snakemake reruns a job whose input is newer than its outputs, unless that input is marked `ancient`.
So every invocation rewrites one small file, `TRIGGER_FILE`, and `unless_current` gives it to each
job as an input: unmarked if the job's record no longer holds, and `ancient` if it does.
"""

import atexit
import shlex
import sys
import traceback
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import ancient, local

from ..errors import InputError, explain_without_traceback
from ..files import ownership
from ..files.paths import HOME, try_writing
from .edits import EditKeeper
from .fingerprints import fingerprint_script
from .folder_sources import write_folder_sources
from .hashes import CACHE
from .job import Job, flatten_paths
from .plan import Invocation, Plan
from .records import explain_why_outdated
from .terminal import LAUNCHER, Terminal

TRIGGER_FILE = CACHE / "record_does_not_hold"  # Snakemake prints this name as a job's reason


def read_invocation(workflow: Any) -> Invocation:
    """Return how Snakemake was called, as its `workflow` object tells. Refuse remote storage.

    That object's attributes are not documented, so this is the only function that reads them.
    """
    output = workflow.output_settings
    storage = workflow.storage_settings
    shared = {usage.name for usage in storage.shared_fs_usage}
    if storage.default_storage_provider or "INPUT_OUTPUT" not in shared:
        raise InputError(
            "robid needs a file system that all jobs share, and works with no storage plugin. "
            "Leave out `--default-storage-provider` and `--shared-fs-usage`, in a profile too."
        )
    return Invocation(
        launch_folder=Path(workflow.workdir_init),
        results=Path(workflow.modifier.modify_path("results/")),
        is_module=workflow.modifier.base_snakefile is not None,
        typed=workflow.config_settings.config,
        in_cluster_job=not workflow.is_main_process,
        uses_conda="CONDA" in {how.name for how in workflow.deployment_settings.deployment_method},
        is_dry_run=output.dryrun,
        is_verbose=output.verbose or output.printshellcmds,
        has_rule_for=lambda file: any(rule.is_producer(file) for rule in workflow.rules),
        list_forced=lambda: list(map(str, getattr(workflow.dag_settings, "forcerun", ()))),
        runs_jobs=lambda: workflow.execution_settings is not None and not output.dryrun,
        only_touches=lambda: workflow.touch,
    )


@dataclass(frozen=True)
class JobCommand:
    """The value of a job's `params.settings`. Formatted into `shell:`, it is the job's command.

    The command starts `script` with the interpreter `python`, and passes `job` on standard input.
    """

    job: Job
    python: str
    script: str

    def __format__(self, spec: str) -> str:
        """Return the shell command that runs the job."""
        command = shlex.join([self.python, str(LAUNCHER), self.script])
        return f"{command} <<< {shlex.quote(self.job.json)}"

    def __repr__(self) -> str:
        """Show only the settings, which is what a reader of Snakemake's output wants to see."""
        return repr(self.job.settings)


class Rules:
    """The helpers that the Snakefile's rules call, and the state of the run that they share.

    Creating it builds the `plan`, and a bad config ends the run there with one message. `rules` is
    the Snakefile's variable of that name, and `jobs` collects the jobs that Snakemake has planned.
    """

    def __init__(
        self, workflow: Any, rules: Any, config: Mapping[str, Any], own_settings: Mapping[str, Any]
    ) -> None:
        """Build the run's plan, or end the run with a message if the config is wrong.

        Outside a cluster job, it also starts to follow Snakemake's log, and arranges for the answer
        to be printed at exit. `own_settings` is the Snakefile's `OWN_SETTINGS`.
        """
        self.rules = rules
        self.terminal = Terminal()
        self.jobs: list[Job] = []
        # Each rule's script by the rule's name. It is None from `unless_current` until `run`.
        self._scripts: dict[str, str | None] = {}
        with _exit_on_error(self.terminal):
            invocation = read_invocation(workflow)
            try_writing(CACHE)
            self.plan = Plan.from_config(config, invocation, own_settings)
            self._users_files = sorted(map(str, self.plan.users_files))
        self._edits = EditKeeper(lambda: invocation.runs_jobs() and not invocation.only_touches())
        if not invocation.in_cluster_job:
            TRIGGER_FILE.write_text(uuid.uuid4().hex)
            self.terminal.listen()
            atexit.register(self._conclude, Path.cwd())

    def unless_current(self, rule: str) -> Callable[[Any], Any]:
        """Return an input function that makes a job of the rule run unless its record holds.

        `rule` is the rule's own name, which Snakemake does not tell an input function.
        """
        with _exit_on_error(self.terminal):
            if rule in self._scripts:
                raise InputError(
                    f'Two rules have `unless_current("{rule}")`. In each, give the rule\'s own '
                    "name."
                )
        self._scripts[rule] = None

        outdated: dict[tuple[str, ...], bool] = {}  # Snakemake asks several times for each job

        def get_trigger(wildcards: Any) -> Any:
            key = (rule, *wildcards)
            # For a cluster job it was decided before the job was sent.
            if key not in outdated and not self.plan.invocation.in_cluster_job:
                outdated[key] = False  # `_build_job` fills in all inputs, and so this one too
                with _exit_on_error(self.terminal, f"Cannot tell whether {' '.join(key)} must run"):
                    job = self._build_job(rule, wildcards)
                    outdated[key] = self._must_run(" ".join(key), job)
            trigger = local(str(TRIGGER_FILE))
            return trigger if outdated.get(key) else ancient(trigger)

        return get_trigger

    def settings(
        self, *keys: str, context: Mapping[str, Any] | None = None, **more: Any
    ) -> Callable[..., JobCommand]:
        """Return the function for a rule's `params.settings`, which hands values to its script.

        The script gets the config's `keys` and the values in `more` as `job.settings`, and a change
        of one reruns the job. It gets `context` as `job.context`, whose changes rerun nothing. A
        value in `more` or `context` may be a function of the wildcards.
        """
        with _exit_on_error(self.terminal):
            if unknown := set(keys) - self.plan.settings.keys():
                raise InputError(
                    f"A rule asks for the setting `{min(unknown)}`. Add it to OWN_SETTINGS."
                )
        given = {key: self.plan.settings[key] for key in keys} | more
        python = "python" if self.plan.invocation.uses_conda else sys.executable

        # Snakemake does not compare params that take `input`, which leaves that to the records.
        def build_command(wildcards: Any, input: Any, output: Any, threads: int) -> JobCommand:
            with _exit_on_error(self.terminal):
                script = self._find_script(build_command)
            dataset = self.plan.config.datasets.get(wildcards.get("dataset"))
            job = Job(
                dict(input.items()),
                dict(output.items()),
                dict(wildcards.items()),
                threads,
                _evaluate_for_job(given, wildcards),
                _evaluate_for_job(context or {}, wildcards),
                code=fingerprint_script(HOME / "workflow" / script),
                software=self.plan.invocation.software,
                results=str(self.plan.invocation.results),
                users_files=self._users_files,
                terms=dataset.terms if dataset else {},
            )
            self._edits.watch(job)
            return JobCommand(job, python, script)

        return build_command

    def run(self, script: str = "") -> str:
        """Return the rule's shell command, which calls `main(job)` of a script in workflow/.

        That is scripts/<rule>.py by default. Snakemake's own `script:` is not used, because it
        fails on a space in Python's path, and reruns a job after an edited comment.
        """
        rule = next(reversed(self._scripts))  # `shell` is the last part of its rule
        if self._scripts[rule] is None:  # Snakemake calls this again when a job starts
            self._scripts[rule] = script or f"scripts/{rule}.py"
        return "{params.settings} {log:q}"

    def _find_script(self, settings: Callable[..., JobCommand]) -> str:
        """Return the path of the script of the rule whose `params.settings` is this function."""
        for name, script in self._scripts.items():
            if script and getattr(self.rules, name).params.get("settings") is settings:
                return script
        raise InputError("Each rule with `settings(…)` needs `unless_current(…)` as an input.")

    def _build_job(self, name: str, wildcards: Any) -> Job:
        """Return the job of the rule `name` for these wildcards, and add it to `jobs`.

        It refuses a rule that lacks a part which the helpers need, or has an input that no rule
        makes. With the first job of a real run, it also notes the source of each folder of results.
        """
        rule = getattr(self.rules, name)
        inputs = {key: _fill_wildcards(item, wildcards) for key, item in rule.input.items()}
        outputs = {key: _fill_wildcards(item, wildcards) for key, item in rule.output.items()}
        script = self._scripts[name] or ""
        needs = {
            "an output named `record`": outputs.keys() & {"record", "input_record"},
            "`params: settings=settings(…)`": callable(rule.params.get("settings")),
            "its other params inside `settings(name=value)`": len(rule.params) <= 1,
            "`shell: run()`": script,
            f"the file workflow/{script}": (HOME / "workflow" / script).exists(),
        }
        if lacking := [need for need, met in needs.items() if not met]:
            raise InputError(f"The rule {name} needs {' and '.join(lacking)}.")
        has_rule_for = self.plan.invocation.has_rule_for
        # Snakemake would drop a job whose input cannot be had, and call its old outputs current.
        for file in flatten_paths(_fill_wildcards(rule.input, wildcards)):
            if "record" in outputs and not (file.exists() or has_rule_for(str(file))):
                raise InputError(
                    f"The rule {name} needs {file}, and no rule makes that file. Put it there, or "
                    "correct the rule's input."
                )
        job: Job = rule.params.settings(wildcards, inputs, outputs, 1).job
        if not self.jobs and self.plan.invocation.runs_jobs():
            write_folder_sources(self.plan.folder_sources, self.plan.invocation.results)
        self.jobs.append(job)
        return job

    def _must_run(self, title: str, job: Job) -> bool:
        """Return whether the job is outdated. In a dry run, print why, under the job's `title`.

        It raises if an output's place is taken by a file that is not robid's, which Snakemake would
        delete, or if outdated outputs are dated in the future, so that Snakemake would keep them.
        """
        if "record" in job.output:
            _require_ours(job, self.plan.users_files)
        if not (reason := explain_why_outdated(job)):
            return False
        existing = [file for file in job.output_files if file.exists()]
        started = TRIGGER_FILE.stat().st_mtime_ns
        if existing and all(file.stat().st_mtime_ns >= started for file in existing):
            results = shlex.quote(str(self.plan.invocation.results.resolve()))
            raise InputError(
                f"{existing[0]} is outdated ({reason}), but by this machine's clock it is dated in "
                "the future, so Snakemake would keep it. Give all results the present time with "
                f"`find {results} -type f -exec touch {{}} +`, and run again."
            )
        if existing and self.plan.invocation.is_dry_run:
            print(f"{title} is outdated: {reason}.", file=sys.stderr)
        return True

    def _conclude(self, run_folder: Path) -> None:
        """Print the run's answer or the reason for its failure, when Python exits.

        Snakemake's `onsuccess` would not do, since it runs neither in a module nor with nothing to
        do.
        """
        if self.plan.invocation.runs_jobs():
            with chdir(run_folder):
                self.terminal.conclude(self.plan, self.jobs)


def _require_ours(job: Job, inputs: set[Path]) -> None:
    """Raise if the job would replace one of the `inputs`, or a file that no job of robid wrote."""
    ours = ownership.list_workflow_files(job.folder)
    whose = "'s workflow"
    if not ours:
        whose += (
            ", unless by version 0.1 or 0.2, which kept no list of their files. In that case move "
            "the dataset's whole folder out of results/: `Results.read` still opens its studies, "
            "and its screen.h5ad works as a dataset's `path`"
        )
    ownership.require_ours([*job.output_files, job.record], ours, inputs, whose)


@contextmanager
def _exit_on_error(terminal: Terminal, doing: str = "Cannot plan the run") -> Iterator[None]:
    """Turn any error in the block into one message, and end the run with it.

    Snakemake would wrap the error in a traceback or, if the rule's outputs exist, swallow it and
    call those current. `doing` opens the message for an error that is not the user's.
    """
    try:
        yield
    except Exception as error:
        terminal.failed = True
        if message := explain_without_traceback(error):
            sys.exit(f"Error: {message}")
        place = traceback.extract_tb(error.__traceback__)[-1]
        sys.exit(f"Error: {doing}. {type(error).__name__} in {place.filename}: {error}")


def _evaluate_for_job(values: Mapping[str, Any], wildcards: Any) -> dict[str, Any]:
    """Return the values, with each function among them replaced by its result for the wildcards."""
    return {key: value(wildcards) if callable(value) else value for key, value in values.items()}


def _fill_wildcards(item: Any, wildcards: Any) -> Any:
    """Return the paths that a rule's input or output stands for, given these wildcards.

    `item` is a pattern, an input function, or a list of those.
    """
    if callable(item):
        return item(wildcards)
    if isinstance(item, str):
        return str(item).format(**wildcards)
    return [_fill_wildcards(part, wildcards) for part in item]

"""All that touches Snakemake's `workflow` object.

Snakemake has no public way to say that a job is outdated, nor a handler that runs in a module or
when there is nothing to do. If a release renames what is wrapped here, the run fails at once; it
cannot go stale.
"""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from .job import Job
from .jobs_for_rules import JobsForRules
from .memo import start_remembering
from .plan import Invocation, Plan
from .records import why_outdated
from .terminal import Brief, after_failure, after_success, before_run

log = logging.getLogger("snakemake.logging")


def set_up(workflow: Any, config: Mapping[str, Any], launcher: Path) -> tuple[Plan, JobsForRules]:
    """Make the plan and step into the run. A bad config ends it here, with one message."""
    invocation = Invocation(
        Path(workflow.workdir_init),
        Path(workflow.modifier.modify_path("results/")),
        not workflow.modifier.is_main_snakefile(),
        workflow.config_settings.config,
    )
    start_remembering()
    try:
        plan = Plan.of(config, invocation)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    if workflow.is_main_process:
        _rerun_outdated_jobs(workflow)
        _speak_around_the_run(workflow, plan)
    conda = any(how.name == "CONDA" for how in workflow.deployment_settings.deployment_method)
    asked = workflow.dag_settings
    forced = bool(asked and (asked.forceall or asked.forcerun))
    return plan, JobsForRules(plan, ["python" if conda else sys.executable, str(launcher)], forced)


def _rerun_outdated_jobs(workflow: Any) -> None:
    """After Snakemake has decided what to run, add each job whose record no longer holds."""
    prepare = workflow._prepare_dag

    def prepare_dag(*args: Any, **kwargs: Any) -> None:
        prepare(*args, **kwargs)
        dag, decide = workflow.dag, workflow.dag.update_needrun

        async def update_needrun(*args: Any, **kwargs: Any) -> None:
            await decide(*args, **kwargs)
            if outdated := _outdated_outputs(dag):
                dag.forcefiles.update(outdated)
                await decide(*args, **kwargs)

        dag.update_needrun = update_needrun

    workflow._prepare_dag = prepare_dag


def _outdated_outputs(dag: Any) -> set[str]:
    """The outputs of the first outdated job on each path. Snakemake reruns what follows."""
    outputs: set[str] = set()
    for job in (job for level in dag.toposorted() for job in level):
        if "job" not in job.rule.params.keys() or dag.needrun(job) or dag.finished(job):  # noqa: SIM118
            continue
        if any(file in outputs and not file.is_ancient for file in job.input):
            outputs.update(job.output)
        elif isinstance(job.params.job, Job) and (reason := why_outdated(job.params.job)):
            log.info(f"{job.rule.name} is outdated: {reason}.")
            outputs.update(job.output)
    return outputs


def _speak_around_the_run(workflow: Any, plan: Plan) -> None:
    """Show progress and then the answer, even with nothing to do. A dry run is left alone."""
    execute = workflow.execute

    def execute_and_speak(*, executor_plugin: Any, **kwargs: Any) -> Any:
        if executor_plugin.common_settings.dryrun_exec:
            return execute(executor_plugin=executor_plugin, **kwargs)
        brief, asked = Brief(), workflow.output_settings
        if not (plan.invocation.is_module or asked.verbose or asked.printshellcmds):
            for handler in log.handlers:
                if type(handler).__name__ == "ColorizingTextHandler":
                    handler.addFilter(brief)
        before_run(plan)
        try:
            result = execute(executor_plugin=executor_plugin, **kwargs)
        except Exception:
            after_failure(brief.failed)
            raise
        after_success(plan, {Path(file) for job in workflow.dag.jobs for file in job.output})
        return result

    workflow.execute = execute_and_speak

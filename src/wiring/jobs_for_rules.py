"""Make the `Job` that each rule hands to its shell line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..analyses import ANALYSES
from ..analyses.names import figure_names, table_files
from ..home import PACKAGE
from ..settings.dataset import ReadOptions
from ..settings.study import Design, Scoring, SideStudies, StudySettings
from .code import file_digest, fingerprint
from .job import SIDE, Job, library_versions
from .plan import Plan
from .terminal import ERRORS

Wildcards = Any
FromWildcards = Callable[[Wildcards], Mapping[str, Any]]


def _nothing(_: Wildcards) -> Mapping[str, Any]:
    return {}


def analyses_code(*parts: str) -> str:
    """A fingerprint of what the analyses define under these names."""
    return fingerprint(*(f"analyses.{name}:{part}" for name in ANALYSES for part in parts))


def template_code() -> str:
    return file_digest(PACKAGE / "report" / "page.html.j2")


@dataclass(frozen=True)
class JobsForRules:
    """`command` starts a job's process, and `forced` is true if the user asked for reruns."""

    plan: Plan
    command: Sequence[str]
    forced: bool

    def call(
        self,
        stage: str,
        settings: FromWildcards = _nothing,
        context: FromWildcards = _nothing,
        parts: FromWildcards = _nothing,
        **fixed: Any,
    ) -> Callable[..., Job]:
        """The function for a rule's `params.job`. `fixed` are settings that need no wildcard."""
        shared = {"results": str(self.plan.invocation.results), "errors": str(ERRORS)}

        def job(wildcards: Wildcards, input: Any, output: Any, threads: int) -> Job:
            return Job(
                stage,
                dict(input.items()),
                dict(output.items()),
                {**settings(wildcards), **fixed},
                fingerprint(f"wiring.{stage}"),
                library_versions(),
                {**shared, "threads": threads, **context(wildcards)},
                parts(wildcards),
                self.command,
            )

        return job

    def whereabouts(self, wildcards: Wildcards) -> dict[str, Any]:
        """Where a file is, and how to get it."""
        file, patience = self.plan.files[wildcards.key], self.plan.config.download
        return {"path": str(file.path), "file": file.settings.plain(), "download": patience.plain()}

    def panel(self, wildcards: Wildcards) -> dict[str, Any]:
        entry = self.plan.panels[wildcards.dataset][wildcards.panel]
        options = self.plan.datasets[wildcards.dataset].settings.part(ReadOptions)
        return {"name": entry.name, "definition": entry.definition, "options": options.changed()}

    def panel_files(self, wildcards: Wildcards) -> dict[str, Any]:
        """The screen's source, and the names of all results that a panel can have."""
        source = self.plan.datasets[wildcards.dataset].files["source"]
        figures = [f"figures/{name}.{end}" for name in figure_names() for end in ("png", "pdf")]
        names = [*table_files(), *figures, "study.yaml", "report.html", "headline.txt"]
        return {"source": str(source.path), "receipt": source.receipt, "files": names}

    def experiments(self, wildcards: Wildcards) -> dict[str, Any]:
        """All that decides a shard's draws and test shifts."""
        config = self.plan.config
        found = {"shard": wildcards.shard, "design": config.part(Design).plain()}
        side = {"side_studies": config.part(SideStudies).plain()}
        return found | (side if wildcards.shard == SIDE else {})

    def trials(self, wildcards: Wildcards) -> dict[str, Any]:
        """The same, with the methods and the rules by which they are scored."""
        methods = [method.plain() for method in self.plan.methods_of(wildcards.shard)]
        scoring = self.plan.config.part(Scoring).plain()
        return self.experiments(wildcards) | {"methods": methods, "scoring": scoring}

    def methods(self, wildcards: Wildcards) -> dict[str, Any]:
        """The parts of a job that fits a group of methods."""
        group = self.plan.groups(wildcards.shard)[wildcards.group]
        return {
            m.name: {"method": m.plain(), "source": self.plan.method_code[m.name]} for m in group
        }

    def method_files(self, _: Wildcards) -> dict[str, Any]:
        files = {m.name: str(m.code) for m in self.plan.methods if m.code}
        return {"files": files, "forced": self.forced}

    def study(self, wildcards: Wildcards) -> dict[str, Any]:
        """Every setting behind a panel's tables."""
        config = self.plan.config
        return {
            "dataset": wildcards.dataset,
            "design": config.part(Design).plain(),
            "study": config.part(StudySettings).plain(),
            "methods": [method.plain() for method in self.plan.methods],
            "method_code": self.plan.method_code,
            "source": self.plan.source(wildcards.dataset, wildcards.panel),
        }

    def caveat(self, wildcards: Wildcards) -> dict[str, Any]:
        """A report is written again if its screen may differ from the one of a clean run."""
        stored = self.plan.stored.get(wildcards.dataset)
        return {"screen": stored.notice} if stored and not stored.as_fresh else {}

    def notices(self, wildcards: Wildcards) -> dict[str, Any]:
        stored = self.plan.stored.get(wildcards.dataset)
        return {"notices": [stored.notice] if stored else []}

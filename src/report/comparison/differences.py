"""Warn when pooled studies differ in their protocol, their methods or robid's version."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ...analyses.shared.metadata import StudyMetadata
from ...analyses.shared.words import join_names
from ...files.paths import VERSION
from ...settings.changes import flatten_settings
from ...settings.study import Design, Splitting

# Settings in which pooled studies may differ. Another seed is just another sample of the same
# protocol, and the other two change no ratio.
HARMLESS = {"seed", "strengths", "sample_targets"}
PROTOCOL = [key for key in (*Design.model_fields, *Splitting.model_fields) if key not in HARMLESS]


def describe_other_versions(studies: Sequence[StudyMetadata]) -> list[str]:
    """Return a warning that names the studies which this version of robid did not make, if any.

    Every release so far has corrected results, so there is no list of harmless versions to keep.
    Two studies of one earlier version are named too: a correction may have come between them.
    """
    by_version: dict[str, list[str]] = defaultdict(list)
    for study in studies:
        if (version := study.source.get("version", "0.1 or 0.2")) != VERSION:
            by_version[version].append(f"{study.dataset}/{study.folder}")
    if not by_version:
        return []
    made = "; ".join(f"version {v} made {join_names(names)}" for v, names in by_version.items())
    return [
        f"This is robid {VERSION}, but {made}. Releases correct results (see CHANGELOG.md), so "
        "the comparison may mix numbers from before and after a correction. Run those studies "
        "again with one version, the newest."
    ]


def describe_differences(studies: Sequence[StudyMetadata], rules: Sequence[str]) -> list[str]:
    """Return a warning for each setting and each method that differs between pooled studies.

    Studies are pooled if they have the same tag and `planted_effect`. `rules` has each study's
    selection rule.
    """
    names: dict[tuple[object, str, str], dict[str, list[str]]] = defaultdict(dict)
    for study, rule in zip(studies, rules, strict=True):
        for sort, name, value in _list_protocol(study, rule):
            title = f"{study.dataset}/{study.folder}"
            pool = (study.tag, study.settings.planted_effect)
            names[pool, sort, name].setdefault(value, []).append(title)
    sentences = []
    for (_, sort, name), by_value in names.items():
        if len(by_value) == 1:
            continue
        if sort == "setting":
            values = "; ".join(f"{value} in {join_names(some)}" for value, some in by_value.items())
            sentences.append(f"The pooled studies differ in `{name}`: {values}.")
        else:
            versions = " than in ".join(map(join_names, by_value.values()))
            sentences.append(f"The method `{name}` has other code or settings in {versions}.")
    return sentences


def _list_protocol(study: StudyMetadata, rule: str) -> Iterator[tuple[str, str, str]]:
    """Yield what must agree between pooled studies, as ("setting" or "method", name, value).

    A method's value covers its code and all the settings that `rule` can choose from.
    """
    settings = study.settings.to_dict()
    for key, value in flatten_settings({key: settings[key] for key in PROTOCOL}).items():
        yield "setting", key, value
    for method in study.methods:
        code: dict[str, Any] = study.source.get("code", {}).get(method.name, {})
        tried = [method.fixed] if rule == "fixed" else method.settings
        described = sorted(map(method.describe, tried))
        yield "method", method.name, repr([method.method, code, described])

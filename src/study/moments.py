"""The moments stage, which is the last to touch cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..errors import InputError
from ..files import PathLike, atomic
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training
from .cells import Cells, PanelInfo
from .design import Design, Variant, in_shard, rng_for
from .draws import Draws, Shifts, weakest_cells
from .records import write_record


def write_moments(
    experiments: Iterable[tuple[Draws, Shifts]], training: PathLike, tests: PathLike
) -> None:
    """Two files, so that a fit need not be given any test cell."""
    with (
        atomic(training) as first,
        atomic(tests) as second,
        first.open("wb") as training_file,
        second.open("wb") as tests_file,
    ):
        for draws, shifts in experiments:
            write_record(training_file, draws)
            write_record(tests_file, shifts)


def experiments(
    cells: Cells,
    orders: Mapping[str, Sequence[str]],
    designs: Iterable[Design],
    strengths: Sequence[float] = (),
) -> Iterator[tuple[Draws, Shifts]]:
    """Each task under each design, but for those that cannot be trained under it."""
    for design in dict.fromkeys(designs):
        scaled = cells.on_scale(design.scale)
        for target, order in orders.items():
            genes = [*order[: design.predictors], target]
            plan = _plan(cells.info, target, genes[:-1], design)
            if plan and (design.scale == "log1p" or cells.is_logged(genes)):
                everything = scaled.moments(genes)
                draws = _draw(scaled, genes, everything[0], plan, design)
                yield draws, _shifts(scaled, draws, everything, np.array(strengths, float))


def shard_experiments(
    cells: Cells,
    orders: Mapping[str, Sequence[str]],
    shard: str,
    design: Design,
    strengths: Sequence[float],
) -> Iterator[tuple[Draws, Shifts]]:
    """The main study on one shard of the targets."""
    if design.scale != "log1p" and not cells.is_logged(list(cells.info.symbols)):
        raise InputError(
            f"scale={design.scale} undoes log1p, but these values are negative or too large to "
            "be on that scale. Set scale=log1p, which takes them as they are."
        )
    own = {target: orders[target] for target in in_shard(orders, shard)}
    return experiments(cells, own, [design], strengths)


def variant_experiments(
    cells: Cells, orders: Mapping[str, Sequence[str]], variants: Iterable[Variant], sample: set[str]
) -> Iterator[tuple[Draws, Shifts]]:
    """The coverage and sensitivity studies on a sample of the targets."""
    own = {target: orders[target] for target in sorted(sample)}
    return experiments(cells, own, [variant.design for variant in variants])


def _plan(
    info: PanelInfo, target: str, predictors: Sequence[str], design: Design
) -> list[tuple[int, list[int]]]:
    """The repeat and the training perturbations of each draw."""
    labels = sorted(info.own[gene] for gene in predictors)
    labels = [e for e in labels if info.sizes[e] >= design.training_cells]
    if not design.perturbations:
        return [(repeat, [e]) for e in labels for repeat in range(design.repeats)]
    if len(labels) < design.perturbations:
        return []
    # Within a repeat the sets are nested, so that a larger k only adds perturbations.
    orders = (rng_for(design.seed, target, r).permutation(labels) for r in range(design.repeats))
    return [(r, order[: design.perturbations].tolist()) for r, order in enumerate(orders)]


def _draw(
    cells: Cells,
    genes: list[str],
    control: Moments,
    plan: list[tuple[int, list[int]]],
    design: Design,
) -> Draws:
    info, target = cells.info, genes[-1]

    def pick(label: int, repeat: int) -> Array:
        rng = rng_for(design.seed, target, info.labels[label], repeat)
        return rng.permutation(info.sizes[label])[: design.training_cells]

    trained_on = np.array([labels for _, labels in plan])
    rows = np.array([[pick(e, repeat) for e in labels] for repeat, labels in plan])
    values = np.empty((*rows.shape, len(genes)))
    for label in np.unique(trained_on):
        values[trained_on == label] = cells.of(genes, label)[rows[trained_on == label]]
    reference = Moments.stack([control])[np.zeros((len(plan), 1), dtype=int)]
    training = Training.of(
        Moments.concatenate([reference, Moments.of(values)], axis=1),
        weights=design.weights,
        span=design.span,
        alpha=design.span_alpha,
        reference_x=cells.of(genes[:-1], 0) if design.span == "second_moment" else None,
        rng=rng_for(design.seed, target, "resampling"),
    )
    repeat = np.array([repeat for repeat, _ in plan])
    predictors = tuple(genes[:-1])
    return Draws(design.name, design.scale, target, predictors, trained_on, repeat, rows, training)


def _shifts(cells: Cells, draws: Draws, everything: Moments, strengths: Array) -> Shifts:
    info = cells.info
    labels = np.delete(np.arange(len(info.labels)), [0, *info.hitting[draws.target]])
    perturbed = np.zeros((len(info.labels), len(draws.predictors)), dtype=bool)
    own = np.searchsorted(labels, [info.own[gene] for gene in draws.predictors])
    index = np.tile(np.arange(len(labels), dtype=np.int32), (len(draws.repeat), 1))
    parts, curves = [everything[labels]], []
    for k, gene in enumerate(draws.predictors):
        perturbed[info.hitting[gene], k] = True
        values = cells.of(draws.genes, info.own[gene])
        held_out = draws.held_out(info.own[gene], len(values))
        used = ~held_out.all(-1)
        index[used, own[k]] = sum(len(part.n) for part in parts) + np.arange(used.sum())
        parts.append(Moments.of_subsets(values, held_out[used]))
        # The draws that did not train on this perturbation share its cells: compute them once.
        distinct = np.vstack([np.ones(len(values), dtype=bool), held_out[used]])
        kept = Moments.of_subsets(values, weakest_cells(values[:, k], distinct, strengths))
        curves.append(kept[used.cumsum() * used])
    direct = perturbed.sum(-1) == info.genes_hit
    moments, by_strength = Moments.concatenate(parts), Moments.stack(curves, axis=1)
    return Shifts(
        labels, perturbed[labels], direct[labels], index, moments, own, strengths, by_strength
    )

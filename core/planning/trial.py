"""Simulated studies: the real policy and estimator against made-up effects and Gaussian noise."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from core.analysis import Analysis
from core.arrays import Floats, Ints, occurrences
from core.dataset import Dataset
from core.design.sequence import quantiles
from core.errors import InputError
from core.estimators.popart import popart
from core.points import Points
from core.policies.simulate import simulate
from core.response import Response
from core.space import Offer
from core.study import Study
from core.units import finite, rescale

BATCHES = 10
# A session that chooses its measurements predicts every candidate at each review. It is simulated on so many of them.
THINNED = 2_000
# Balanced draws take long to lay out and differ little in quality, so this many runs share a layout.
_SHARED = 10


@dataclass(frozen=True)
class Question:
    """`effects` effects of ± `effect_size` in random places, on the response in this `column`."""

    noise_sd: float
    effect_size: float
    effects: int
    column: int = 0


class Trials:
    """A run has the same effects, draws and noise at every budget, which keeps the curve smooth."""

    def __init__(self, study: Study, question: Question) -> None:
        model, options = study.model, study.options
        self.question, self.reactive = question, study.optimises or options.policy == "adaptive"
        self.thinned = self.reactive and (model.space.size or 0) > 2 * THINNED
        asked = study.responses[question.column]
        if options.responses:
            others = [each for each in study.responses if each is not asked and (each.goal or each.limited)]
            study = replace(study, options=replace(options, responses=tuple(map(_stand_in, [asked, *others]))))
        self.study, self._sampled = study, _thin(study) if self.thinned else study
        # Effects go where the user means them: not in the squares that `auto` adds, nor on factors that are held.
        held = {at for at, factor in enumerate(model.space.factors) if factor.name in options.fixed}
        self._terms = np.full(len(model.names), -1)
        for at, term in enumerate(model.terms):
            if not (model.auto and term.square) and not held.intersection(term.factors):
                self._terms[term.effects] = at
        self._terms[model.aliased] = -1
        free = min(model.rank - model.intercept, int(np.sum(self._terms >= 0)))
        if question.effects > free:
            raise _too_many(question.effects, free)

    def cost(self, budget: int) -> float:
        """The work of one run, in units of about a millisecond. It is a formula, so that no plan depends on a clock."""
        study = self._study_at(budget)
        model = study.model
        size = int(model.space.offered.sum()) or None
        rows, columns = min(budget, size or budget), model.matrix.shape[1]
        seen = min(rows, 500)
        drawing = 1e-3 * budget if size else 1e-4 * budget * columns + 5e-4 * min(budget, 256) * (100 + columns)
        fitting = 2 + 1.5e-4 * columns**2 + 1e-4 * seen * columns + 2e-7 * rows * columns * min(rows, columns)
        if study.options.estimator == "lasso":
            fitting *= 2 if study.options.noise_sd is not None else 30
        if not self.reactive:
            return drawing + fitting + 2 * BATCHES * bool(study.options.per_block)
        searching = 1e-5 * size * (min(seen, 300) + 3 * columns) if size else 25
        return drawing + fitting + BATCHES * len(study.responses) * (4.5 + 0.15 * columns + 5e-5 * seen**2 + searching)

    def outcomes(self, budget: int, batch: int | None = None) -> Iterator[tuple[float, bool]]:
        """For each run, the share of the effects found with the right sign, and whether anything false was."""
        options = self.study.options
        shared = _SHARED if options.sampling == "balanced" else 1
        batch = batch or (math.ceil(budget / BATCHES) if self.reactive or options.per_block else budget)
        return (self._run(budget, batch, run, options.seed + run // shared) for run in count())

    def _study_at(self, budget: int) -> Study:
        return self._sampled if self.study.options.repeats or budget <= THINNED / 4 else self.study

    def _run(self, budget: int, batch: int, run: int, seed: int) -> tuple[float, bool]:
        study, question = replace(self._study_at(budget), options=replace(self.study.options, seed=seed)), self.question
        model, rng = study.model, np.random.default_rng([self.study.options.seed % 2**128, run])
        truths = [self._truth(rng) for _ in study.responses]
        coefficients = np.column_stack([each for _, each in truths])
        unit = max(question.effect_size, question.noise_sd)

        def respond(points: Points) -> Floats:
            with np.errstate(over="ignore"):
                means = finite(model.rows(points) @ coefficients * (question.effect_size / unit))
            values = rescale(means + question.noise_sd / unit * rng.standard_normal(means.shape), unit, 1)
            if study.responses[0].kind == "pass_fail":
                values[:, 0] = rng.random(len(points)) < 0.5 + rescale(means[:, 0], unit, 1)
            return values

        blocks = bool(study.options.per_block)
        seen = simulate(study, budget, respond, batch, blocks=blocks).observations
        # Gaussian noise has no glitches, and the search for them would be most of the work.
        usual = study.options.estimator == "popart"
        result = popart(study, Dataset.of(study, seen)) if usual else Analysis(study, seen).fit()
        chosen, truth = truths[0][0], model.contrasts @ coefficients[:, 0]
        found = np.sign(result.estimates[chosen]) * truth[chosen] > 0
        return float(found.mean()), bool(np.any(result.selected & (np.abs(truth) < 1e-9)))

    def _truth(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Effects from as many different terms as possible, and the least (p,) coefficients that make each ±1."""
        model, effects = self.study.model, self.question.effects
        order = rng.permutation(np.flatnonzero(self._terms >= 0))
        order = order[np.argsort(self._terms[order], kind="stable")]
        terms = self._terms[order]
        turns = occurrences(terms)
        chosen: list[int] = []
        coefficients = np.zeros(model.contrasts.shape[1])
        basis = np.zeros((effects, len(coefficients)))
        for effect in order[np.argsort(turns + rng.random(len(model.terms))[terms])]:
            contrast = model.contrasts[effect : effect + 1].toarray()[0]
            new = contrast - (basis @ contrast) @ basis
            # A factor's last level is fixed by the others, and so is a mixture's last part.
            if new @ new > 1e-9:
                coefficients += (rng.choice([-1, 1]) - contrast @ coefficients) * new / (new @ new)
                basis[len(chosen)] = new / np.linalg.norm(new)
                chosen.append(effect)
                if len(chosen) == effects:
                    return np.array(chosen), coefficients
        raise _too_many(effects, len(chosen))


def _stand_in(response: Response) -> Response:
    """With the same kind of goal, on a scale where the average setting gives 0. That is its target and its limit."""
    middle = 0.5 if response.kind == "pass_fail" else 0.0
    return Response(
        response.name,
        response.goal,
        target=None if response.target is None else middle,
        weight=None if response.weight is None else 1.0,
        at_least=None if response.at_least is None else middle,
        at_most=None if response.at_most is None or response.at_least is not None else middle,
        kind=response.kind,
    )


def _thin(study: Study) -> Study:
    """With only a sample of the candidates on offer: half by the design, whose weights they take, and half evenly."""
    design, space, rng = study.design, copy(study.space), np.random.default_rng(0)
    assert design is not None and design.weights is not None
    order, half = rng.permutation(len(design.weights)), THINNED // 2
    sample = order[quantiles(design.weights[order], (np.arange(half) + 0.5) / half)]
    weights = np.bincount(sample, minlength=len(order)) / half
    offered = weights > 0
    offered[space.sample(rng, half, Offer(fixed=study.options.fixed)).candidates] = True
    space.offered = offered
    return replace(study, model=replace(study.model, space=space), design=replace(design, weights=weights))


def _too_many(effects: int, free: int) -> InputError:
    return InputError(f"{effects:,} effects are more than the {free:,} that this space can tell apart.", "effects")

"""The one verdict on which responses are glitches, told from rare values that are real.

A glitch lies far from what the other responses predict, and stands apart from their own errors. Tails that merely run
long are left to Catoni's influence. A value that nothing contradicts, and that could be real, is kept as an oddity.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from core.arrays import Bools, Floats
from core.dataset import Dataset
from core.estimators.deletion import Deletions, delete
from core.estimators.sample import Sample
from core.estimators.variance import noise_by_level
from core.observations import EXACT
from core.study import Study


@dataclass(frozen=True)
class Thresholds:
    """Distances are in standard errors of prediction."""

    fewest: int = 6
    """Responses. Among fewer there is no usual scatter."""
    share: float = 0.1
    """The most that can be glitches. More would be the nature of the response."""
    suspicion: float = 0.2
    """That Gaussian noise yields a suspect, which is left out while the others are judged."""
    small: int = 24
    """Among so few responses a glitch bends the whole fit, so the largest error is always a suspect."""
    smoothed: int = 128
    """Among more settings than this, suspects are sought by the pilot alone, for speed."""
    glitch: float = 7.0
    """Between the 15 that must be caught, less its own error, and what log-normal or t₃ noise reaches by chance."""
    ordinary: float = 4.0
    """A value this near, by the noise at its own level, is real: the much-repeated best may be far quieter."""
    absurd: float = 1_000.0
    """No doubt protects a value this far out, such as an instrument's code for an error."""
    chance: float = 0.01
    """That Gaussian noise yields a glitch, where few degrees of freedom make that the stricter test."""
    alone: float = 0.1
    """A setting is unexplored if no other comes within this share of a factor's range."""
    background: float = 5.0
    """Responses within this many of their own standard deviations of 0 may be an assay's background."""
    orders: tuple[float, ...] = (1.0, 0.1, 10.0)
    """Of the kernels that may predict a suspect: the usual one, a nearly additive one, and one for peaks."""
    rounds: int = 5


THRESHOLDS = Thresholds()


def judge(study: Study, dataset: Dataset) -> Dataset:
    """The same values, with `outliers` and `oddities` set. Censored values and two-valued responses have none.

    Imported values and the session's own are judged apart, since neither can vouch for the other.
    """
    outliers, oddities = np.zeros((2, len(dataset)), dtype=bool)
    for source in (dataset.imported, ~dataset.imported):
        judged = source & (dataset.censoring == EXACT)
        if np.count_nonzero(judged) >= THRESHOLDS.fewest and len(np.unique(dataset.values[judged])) > 2:
            outliers[judged], oddities[judged] = _Screen(study, dataset if judged.all() else dataset[judged]).verdict()
    return replace(dataset, outliers=outliers, oddities=oddities) if (outliers | oddities).any() else dataset


class _Screen:
    def __init__(self, study: Study, dataset: Dataset) -> None:
        self._study, self._dataset = study, dataset
        self._sample = sample = Sample.of(study.model, dataset, dataset.units)
        self._values = dataset.units.standardise(dataset.levelled)
        # Ties at a limit would pass for replicates with no noise. Half, since a median of few steps is rough.
        replicated = (dataset.replicate_sd or 0) / 2
        self._floor = max(sample.resolution / np.sqrt(12), 100 * np.sqrt(sample.floor), replicated)
        self._allowance, self._votes = _allowance(sample.votes.sum()), sample.votes * ~sample.piled(dataset.values)

    def verdict(self) -> tuple[Bools, Bools]:
        """(n,) the glitches and the oddities."""
        suspects = np.zeros(len(self._values), dtype=bool)
        if self._votes.sum() < THRESHOLDS.fewest - 1:
            return suspects, suspects
        first = THRESHOLDS.orders[: len(self._sample) <= THRESHOLDS.smoothed]
        replicated, distances = self._sample.counts[self._sample.index] > 2, np.zeros(len(suspects))
        for turn in range(THRESHOLDS.rounds):
            deletions = self._delete(self._values, suspects, THRESHOLDS.orders if turn else first)
            if not turn:
                leverages = 1 - 1 / deletions.inflations
            left_out, suspects = suspects, self._suspects(deletions, leverages, suspects)
            # What its replicates have outvoted is not excused by a later suspect, which the model may merely misfit.
            outvoted = distances * replicated * left_out
            distances = np.maximum(self._distances(deletions, left_out, self._floor, THRESHOLDS.glitch), outvoted)
            if np.array_equal(left_out, suspects):
                break
        distances = self._by_replicates(deletions, left_out, distances)
        far = distances > 0
        if not far.any():
            return far, far
        skewed = self._skewed(deletions, left_out, far) & (distances < THRESHOLDS.absurd)
        far &= ~skewed & ~self._confirmed(deletions, far)
        settings = self._dataset.replicates[1]
        contradicted = np.bincount(settings, ~far)[settings] > 0
        doubted = far & ~contradicted & (distances < THRESHOLDS.absurd)
        oddities = doubted & self._could_be_real(deletions, far, doubted) if doubted.any() else doubted
        return far & ~oddities, oddities

    def _delete(self, values: Floats, left_out: Bools, orders: tuple[float, ...]) -> Deletions:
        return delete(self._sample, values, left_out, self._study.options.delta, orders)

    def _suspects(self, deletions: Deletions, leverages: Floats, left_out: Bools) -> Bools:
        """(n,) the largest errors, by a scale that they do not sway.

        They must be few, and hold little of the (n,) leverage: a crowd cannot outvote the rest of the space.
        """
        sizes = np.abs(deletions.errors)
        order = np.argsort(-sizes, kind="stable")
        votes = np.cumsum(self._votes[order])
        usual = sizes[order[np.searchsorted(votes, votes[-1] / 3)]] / ndtri(5 / 6)
        held = np.cumsum(leverages[order]) * votes[-1] <= 2 * self._allowance * leverages.sum()
        allowed = sizes[order[np.clip(np.count_nonzero(held & (votes <= self._allowance)), 1, len(order) - 1)]]
        bar = -ndtri(THRESHOLDS.suspicion / 2 / len(sizes)) * max(usual, self._floor)
        large = sizes > max(min(bar, sizes[order[1]]) if len(sizes) <= THRESHOLDS.small else bar, allowed)
        # A glitch pushes its replicates' errors the other way, so they stay in until it is left out. After that their
        # errors are their own, but it keeps a witness that errs much less, if it has no other.
        cells = self._sample.index
        worst = order[np.unique(cells[order], return_index=True)[1]][cells]
        needed = (np.bincount(cells, ~large)[cells] == 0) & (sizes < sizes[worst] / 2)
        opposed = deletions.errors * deletions.errors[worst] < 0
        return large & ~(opposed & (needed | ~left_out[worst]))

    def _distances(
        self, deletions: Deletions, suspects: Bools, floor: float, least: float, among: Bools | bool = True
    ) -> Floats:
        """(n,) of the largest set of suspects that stands at `least` so far from the others `among` them; 0 for those.

        The standard error is stretched until the largest of the others is one that Gaussian noise would give. On the
        side to which they are skewed, it grows with as much of their skewness as chance would not give.
        """
        count, signed = len(suspects), deletions.errors * among
        if not suspects.any() or deletions.df < 2:
            return np.zeros(count)
        order = np.argsort(np.abs(signed))
        ranked, votes = signed[order], (self._votes * among)[order]
        # Each entry describes the errors up to a cut, and is set against the one after it.
        totals = np.maximum(np.cumsum(votes), 1)
        squares, cubes = (np.cumsum(votes * ranked**power)[:-1] / totals[:-1] for power in (2, 3))
        skews = np.sign(ranked[1:]) * cubes / np.maximum(squares, floor**2) ** 1.5 - np.sqrt(6 / totals[:-1])
        errors = np.sqrt(squares) * (1 + np.maximum(skews, 0))
        errors = np.maximum(np.maximum(errors, np.abs(ranked[:-1]) / -ndtri(0.25 / count)), floor)
        apart = np.abs(ranked[1:]) > max(least, -stdtrit(deletions.df, THRESHOLDS.chance / 2 / count)) * errors
        apart[: count - 1 - np.count_nonzero(suspects)] = False
        distances = np.zeros(count)
        if apart.any():
            cut = int(apart.argmax())
            distances[order[cut + 1 :]] = np.abs(ranked[cut + 1 :]) / errors[cut]
        return distances

    def _by_replicates(self, deletions: Deletions, suspects: Bools, distances: Floats) -> Floats:
        """The (n,) distances, once replicates have had the last word.

        Their errors are free of the model's misfit, so a suspect that errs more than any lone value is judged among
        them too. They also show where the noise is larger than usual.
        """
        cells, sizes = self._sample.index, np.abs(deletions.errors)
        counts = self._sample.counts[cells]
        replicated = counts > 2
        own = replace(deletions, df=min(deletions.df, np.sum(1 - 1 / counts[replicated & ~suspects])))
        suspects = suspects & (sizes > sizes[~replicated].max(initial=0))
        distances = np.maximum(distances, self._distances(own, suspects, self._floor, THRESHOLDS.glitch, replicated))
        if not distances.any() or (usual := self._dataset.replicate_sd) is None:
            return distances
        # Values at a limit have no vote, and count as lone ones.
        cells = np.where(self._votes > 0, cells, len(self._sample) + np.arange(len(cells)))
        noise = noise_by_level(self._values, cells, self._values - deletions.misses, max(usual, self._floor))
        return np.where(sizes < THRESHOLDS.ordinary * noise, 0, distances)

    def _confirmed(self, deletions: Deletions, far: Bools) -> Bools:
        """(n,) far values that replicates agree with: a majority of at least three or, in a table, both of a pair."""
        settings, confirmed = self._dataset.replicates[1], np.zeros(len(far), dtype=bool)
        counts, reach = np.bincount(settings), np.abs(deletions.misses) / 2
        needed = np.maximum(counts / 2, np.where(self._study.model.intercept & (counts == 2), 1, 2))
        order, ends = np.lexsort((self._values, settings)), np.cumsum(counts)
        for at in np.flatnonzero(far):
            own = settings[at]
            replicates = self._values[order[ends[own] - counts[own] : ends[own]]]
            low, high = np.searchsorted(replicates, self._values[at] + reach[at] * np.array([-1, 1]))
            confirmed[at] = high - low > needed[own]
        return confirmed

    def _skewed(self, deletions: Deletions, suspects: Bools, far: Bools) -> Bools:
        """(n,) far values whose size is ordinary on a log scale, if that predicts the other responses better."""
        sign = np.sign(self._dataset.units.centre)
        values = sign * self._dataset.levelled
        if self._dataset.response.scale == "log" or values.min() <= 0 or not self._study.model.intercept:
            return np.zeros(len(far), dtype=bool)
        logs = np.log(values) - np.log(sign * self._dataset.units.centre)
        logged = self._delete(logs, suspects, THRESHOLDS.orders)
        jacobian = 2 * np.mean(np.log(values[~far]) - np.log(self._dataset.units.scale))
        plain, other = (
            np.log(np.mean(each.errors[~far] ** 2) + 1e-30) + np.log(each.inflations[~far]).mean()
            for each in (deletions, logged)
        )
        ordinary = self._distances(logged, suspects, 1e-10, 0) == 0
        if (noise := (on_logs := replace(self._dataset, values=logs)).replicate_sd) is not None:
            # The others' errors may owe their size to values near 0. Replicates show the noise where this one is.
            alone = self._sample.counts[self._sample.index] == 1
            ordinary &= alone | (np.abs(logged.errors) < THRESHOLDS.glitch * on_logs.units.difference(noise))
        return far & (other + jacobian < plain) & ordinary

    def _could_be_real(self, deletions: Deletions, far: Bools, doubted: Bools) -> Bools:
        """(n,) one of many among the draws or the picks. In a table also one that other doubted values predict, a hit
        above a featureless background, or the only look at a factor's value.
        """
        dataset, space = self._dataset, self._study.space
        sources = dataset.from_design.astype(np.int64)
        real = (np.bincount(sources, far) > np.array([_allowance(count) for count in np.bincount(sources)]))[sources]
        if not self._study.model.intercept:
            return real
        if np.count_nonzero(doubted) > 1:
            together = self._delete(self._values, far & ~doubted, THRESHOLDS.orders)
            real |= np.abs(together.misses) < np.abs(deletions.misses) / 2
        rest, zero = self._values[~far], dataset.units.standardise(0.0)
        featureless = np.mean(deletions.errors[~far] ** 2) > rest.var() / 2
        if featureless and abs(zero) < THRESHOLDS.background * rest.std() and dataset.response.scale != "log":
            real |= self._values > rest.max()
        for places in space.unit(dataset.points).T:
            seen = np.unique(places[~far])
            after = np.searchsorted(seen[:-1], places[far])
            nearest = np.minimum(np.abs(seen[after] - places[far]), np.abs(seen[after - 1] - places[far]))
            real[far] |= nearest > THRESHOLDS.alone
        return real


def _allowance(count: float) -> float:
    """How many of so many responses may be glitches."""
    return max(THRESHOLDS.share * count, min(count / THRESHOLDS.fewest, 3), 1) + 1e-6

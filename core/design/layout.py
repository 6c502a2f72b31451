"""The chances of an unlisted space's settings, as one lottery for each independent group of factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from core.arrays import Floats, Ints, occurrences
from core.design.grid import drawn_marginal
from core.design.marginals import GroupSolver
from core.design.orthogonal import Choices, Orthogonal
from core.design.past import Earlier
from core.design.pools import Pool
from core.design.result import Marginal
from core.design.sequence import GOLDEN, Stream, generator, quantiles
from core.design.spread import spread
from core.lazy import lazy
from core.model import Model
from core.options import Options
from core.points import Points
from core.space import Factor, Grid, Group, Offer
from core.space.identity import digests

# A numeric factor's values outside μ* are balanced in this many strata, as in a Latin hypercube.
_STRATA = 6
# Up to this many equally likely levels are each a stratum.
_FEW_LEVELS = 32
_MOST_CHOICES = 1024


class Lottery:
    """One group's marginal. Its members fall into strata, which are the choices that runs are balanced over."""

    def __init__(self, factors: Sequence[Factor], marginal: Marginal, strata: Ints, pool: int = 0) -> None:
        order = np.argsort(strata, kind="stable")
        self._factors, self._pool, self._strata = factors, pool, strata[order]
        self.marginal = Marginal(marginal.factors, marginal.coordinates[order], marginal.weights[order])
        self._shares = np.bincount(self._strata, self.marginal.weights).astype(float)

    @classmethod
    def of(cls, factors: Sequence[Factor], marginal: Marginal) -> "Lottery":
        rows, weights = marginal.coordinates, marginal.weights
        _, first, index = np.unique(digests(rows), return_index=True, return_inverse=True)
        order = np.lexsort(rows[first].T[::-1])
        rows, weights = rows[first[order]], np.bincount(index, weights).astype(float)[order]
        strata = np.arange(len(rows))
        if len(factors) == 1 and not factors[0].categorical:
            between = weights < 1.5 * weights.min()
            if len(rows) > _FEW_LEVELS or not between.all():
                strata[between] = len(rows) + np.arange(between.sum()) * _STRATA // between.sum()
        return cls(factors, Marginal(marginal.factors, rows, weights), np.unique(strata, return_inverse=True)[1])

    def at(self, shares: Floats) -> Floats:
        """(n, factors) the members at these shares, in [0, 1), of the total weight."""
        return self.marginal.coordinates[quantiles(self.marginal.weights, shares)]

    def within(self, strata: Ints, phase: float) -> Floats:
        """A member of each of these strata, such that the visits to one stratum spread out over it."""
        visits = occurrences(strata)
        inside = 1e-6 + 0.99999 * ((phase + GOLDEN * visits) % 1)  # Rounding must not reach the next stratum.
        return self.at(np.cumsum(self._shares)[strata] - inside * self._shares[strata])

    def stratum(self, rows: Floats) -> Ints:
        """(n,) that of the nearest member."""
        return self._strata[self._tree.query(self._unit(rows))[1]]

    def centre(self, others: Floats) -> Floats:
        """Of the members and these other rows, the nearest to the members' mean."""
        rows = np.concatenate([others, self.marginal.coordinates])
        mean = self.marginal.weights @ self._unit(self.marginal.coordinates)
        return rows[np.sum((self._unit(rows) - mean) ** 2, axis=1).argmin()]

    def merged(self) -> "Lottery":
        """With one stratum, so that nothing is balanced against it."""
        return Lottery(self._factors, self.marginal, np.zeros(len(self._strata), dtype=np.int64))

    def shortened(self) -> "Lottery":
        """With few enough choices to search at every run: a systematic sample of them, if need be."""
        if len(self._shares) <= _MOST_CHOICES:
            return self
        shares = (np.arange(_MOST_CHOICES) + np.random.default_rng(0).random(_MOST_CHOICES)) / _MOST_CHOICES
        kept, counts = np.unique(quantiles(self.marginal.weights, shares), return_counts=True)
        marginal = Marginal(self.marginal.factors, self.marginal.coordinates[kept], counts / _MOST_CHOICES)
        return Lottery(self._factors, marginal, np.arange(len(kept)))

    def choices(self, filling: bool) -> Choices:
        """The features are each level of a categorical factor, and a line and a parabola for a numeric one."""
        weights, columns = self.marginal.weights, []
        for factor, unit in zip(self._factors, self._unit(self.marginal.coordinates).T, strict=True):
            columns.append(unit[:, None] == np.unique(unit) if factor.categorical else np.column_stack([unit, unit**2]))
        starts = np.searchsorted(self._strata, np.arange(len(self._shares)))
        features = np.hstack(columns).astype(float)
        features = np.add.reduceat((features - weights @ features) * weights[:, None], starts) / self._shares[:, None]
        values, vectors = np.linalg.eigh(features.T * self._shares @ features)
        kept = values > max(1e-9 * values[-1], 1e-14)
        levels = len(self._factors) == 1 and not self._pool and self._factors[0].categorical
        sides = self._pool * np.array([-1, 1]) if len(self._shares) == 2 else 0
        return Choices(self._shares, features @ vectors[:, kept] / np.sqrt(values[kept]), levels, sides, filling)

    @lazy
    def _tree(self) -> KDTree:
        return KDTree(self._unit(self.marginal.coordinates))

    def _unit(self, rows: Floats) -> Floats:
        return np.column_stack([factor.unit(column) for factor, column in zip(self._factors, rows.T, strict=True)])


@dataclass(frozen=True, eq=False)
class Layout:
    """The lotteries under one offer."""

    space: Grid
    offer: Offer
    groups: tuple[Group, ...]
    lotteries: list[Lottery]
    pools: list[tuple[slice, int]]
    """Lotteries of one compound each, and how many of those are in every run."""
    centre: Floats
    """(f,) where the first run is; NaN for the factors that it draws as any other run does."""

    @property
    def length(self) -> int:
        return self._orthogonal.length

    def at(self, shares: Floats) -> Floats:
        """(n, f) the runs at (n, lotteries) shares in [0, 1)."""
        for members, size in self.pools:
            ranks = shares[:, members].argsort(axis=1).argsort(axis=1)
            shares[:, members] = ranks >= ranks.shape[1] - size
        return self._join([lottery.at(column) for lottery, column in zip(self.lotteries, shares.T, strict=True)])

    def adjust(self, runs: Floats, earlier: Earlier, seed: int, start: int) -> Floats:
        """The runs from position `start` on, each moved to where it best balances those before it."""
        if not start and not len(earlier.points) and not np.isnan(self.centre).all():
            first = np.where(np.isnan(self.centre), runs[:1], self.centre)
            earlier = Earlier(
                Points.unlisted(first), np.ones(1), None if earlier.in_block is None else np.ones(1, bool)
            )
            return np.concatenate([first, self.adjust(runs[1:], earlier, seed, 1)])
        lotteries, choices = self._shortened, self._orthogonal.choices
        rows = np.concatenate([self.space.coordinates_of(earlier.points), runs])
        strata = np.column_stack([each.stratum(rows[:, each.marginal.factors]) for each in lotteries])
        ties = generator(seed, Stream.TIES, start * choices).random((len(runs), choices))
        phases = generator(seed, Stream.STRATA, start // self.length * len(lotteries)).random(len(lotteries))
        known = len(earlier.points)
        strata[known:] = self._orthogonal.extend(
            strata[:known], earlier.weights, earlier.in_block, strata[known:], ties
        )
        balanced = self._join([each.within(strata[:, at], phases[at])[known:] for at, each in enumerate(lotteries)])
        left = [each.marginal.factors[0] for each in self.lotteries if self._searched(each)]
        balanced[:, left] = runs[:, left]
        return balanced

    def _searched(self, lottery: Lottery) -> bool:
        """A free range at the start of a search. Balance would push its runs to one distance from the centre, and a
        peak may be at any, so they stay a plain Latin hypercube.
        """
        return len(lottery.marginal.factors) == 1 and not np.isnan(self.centre[lottery.marginal.factors[0]])

    def _join(self, parts: list[Floats]) -> Floats:
        columns = np.concatenate([lottery.marginal.factors for lottery in self.lotteries])
        return np.ascontiguousarray(np.hstack(parts)[:, np.argsort(columns)]) + 0.0

    @lazy
    def _shortened(self) -> list[Lottery]:
        return [each.merged() if self._searched(each) else each.shortened() for each in self.lotteries]

    @lazy
    def _orthogonal(self) -> Orthogonal:
        filling = ~np.isnan(self.centre)
        return Orthogonal([each.choices(bool(filling[each.marginal.factors[0]])) for each in self._shortened])


class Layouts:
    """A design's layout under each offer, which is the same for every seed."""

    def __init__(self, model: Model, stored: Sequence[Marginal], options: Options) -> None:
        assert isinstance(model.space, Grid)
        self.space, self._model, self._stored, self._options = model.space, model, stored, options
        self._solver = GroupSolver(model)
        self._kept = lru_cache(maxsize=16)(self._lay_out)

    def under(self, offer: Offer) -> Layout | None:
        """None where its rules leave nothing. Single points that are barred are not considered."""
        return self._kept(tuple(offer.fixed.items()), tuple(tuple(rule.items()) for rule in offer.withdrawn))

    def _lay_out(self, fixed: tuple, withdrawn: tuple) -> Layout | None:
        offer = Offer(withdrawn=tuple(map(dict, withdrawn)), fixed=dict(fixed))
        if (fixed or withdrawn) and not len(self.space.sample(np.random.default_rng(0), 1, offer)):
            return None
        groups, lotteries, pools = self.space.groups_on_offer(offer), list[Lottery](), list[tuple[slice, int]]()
        centre = np.full(len(self.space.factors), np.nan)
        for group in groups:
            if pool := Pool.of(self._model, group):
                pools.append((slice(len(lotteries), len(lotteries) + len(pool.free)), pool.size))
                lotteries += self._compounds(pool, len(pools))
            else:
                marginal = drawn_marginal(self._solver, group, self._stored, self._options)
                lotteries.append(Lottery.of(group.region.factors, marginal))
                if spread(self._model, self._options, group.region.factors) == 1:
                    centre[list(group.factors)] = lotteries[-1].centre(group.coordinates)
        return Layout(self.space, offer, groups, lotteries, pools, centre)

    def _compounds(self, pool: Pool, number: int) -> list[Lottery]:
        """A lottery for each, the free ones first."""
        share, found = pool.size / len(pool.free), []
        for column in np.argsort(pool.full == pool.empty, kind="stable").tolist():
            index, rows = pool.factors[column], np.unique([pool.empty[column], pool.full[column]])[:, None]
            each = Marginal((index,), rows, np.array([1 - share, share] if len(rows) == 2 else [1.0]))
            found.append(Lottery([self.space.factors[index]], each, np.arange(len(rows)), number))
        return found

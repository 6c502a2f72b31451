"""What every kind of space offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.errors import InputError
from core.lazy import lazy
from core.messages import check_known, listing, quote, row_error
from core.points import UNLISTED, Points
from core.space.factor import Factor
from core.space.identity import among, digests, first_of_each
from core.space.layout import Layout
from core.space.mixtures import Mixture
from core.space.offer import EVERYTHING, Offer
from core.space.scales import Scales
from core.space.spec import Level, Settings


class Space(ABC):
    """The settings that a study may measure. Never changed once built, so threads may share it."""

    layout: Layout
    notes: tuple[str, ...]
    """What was set aside or approximated, in sentences."""
    size: int | None
    """K, retired candidates included, or None where the candidates are too many to list."""
    coordinates: Floats
    """(K, f) the candidates as in `Points.coordinates`; (0, f) where they are not listed."""
    offered: Bools
    """(K,) false for the candidates that a revision dropped."""
    mixtures: tuple[Mixture, ...] = ()
    """The sets of factors that are tied by a constant sum."""

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The columns that vary, in order; empty for `actions`."""
        return self.layout.factors

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column of the settings in order, labels and constant ones included."""
        return self.layout.columns

    @property
    def constant(self) -> tuple[str, ...]:
        """Columns that never vary and were set aside."""
        return tuple(self.layout.constant)

    @property
    def labels(self) -> tuple[str, ...]:
        """Columns that are not modelled. One that was given in `factors` is also among the factors."""
        return self.layout.labels

    @property
    def mixed(self) -> set[int]:
        """The indices of the factors that are parts of a mixture."""
        return {index for mixture in self.mixtures for index in mixture.factors}

    @abstractmethod
    def settings(self, points: Points) -> list[Settings]:
        """Each point as the user gave it."""

    @abstractmethod
    def locate(self, settings: Sequence[Settings]) -> Points:
        """The inverse of `settings`: the listed row that matches exactly, or else an unlisted point.

        Raises InputError, naming row and column, for a missing or unknown column or an unknown level.
        """

    def admit(self, settings: Sequence[Settings]) -> Points:
        """`locate` for what a user has run or asks about. The model knows no blend whose parts miss their total."""
        points = self.locate(settings)
        rows = np.flatnonzero(points.candidates == UNLISTED)
        for mixture in self.mixtures if len(rows) else ():
            # A pool that lacks a compound is still a sum of the others' effects.
            if not mixture.is_pool(self.factors) and (miss := mixture.first_miss(points.coordinates)):
                at, found, total = miss
                parts = listing([self.factors[index].name for index in mixture.factors])
                problem = f"{parts} add up to {found:g}, not {total:g}. Give the parts as shares of that total."
                raise row_error("settings", int(rows[at]), None, problem)
        return points

    def recall(self, settings: Sequence[Settings]) -> Points:
        """`locate` for settings that were stored under this or any earlier version of the space."""
        return self.locate(self.layout.update(settings))

    @abstractmethod
    def allows(self, points: Points) -> Bools:
        """(n,) which are settings of the space as it is now."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int, offer: Offer = EVERYTHING) -> Points:
        """Up to `count` distinct points, spread evenly over what is on offer."""

    @abstractmethod
    def neighbours(
        self, points: Points, rng: np.random.Generator, radius: float | Floats, offer: Offer = EVERYTHING
    ) -> Points:
        """A random point on offer near each; the point itself where none was found.

        A few factors change: to another level, or by about `radius` of their range.
        """

    @abstractmethod
    def marginal(self, index: int) -> tuple[Floats, Floats]:
        """A factor's coordinates, and their shares of the allowed settings."""

    def coordinates_of(self, points: Points) -> Floats:
        """(n, f)"""
        listed = points.candidates != UNLISTED
        if listed.all():
            return self.coordinates[points.candidates]
        if not listed.any():
            return points.coordinates
        coordinates = np.empty((len(points), self.coordinates.shape[1]))
        coordinates[listed], coordinates[~listed] = self.coordinates[points.candidates[listed]], points.coordinates
        return coordinates

    def keys(self, points: Points) -> Ints:
        """(n,) equal where the points set every modelled factor alike, whatever their rows and labels."""
        listed, keys = points.candidates != UNLISTED, np.empty(len(points), dtype=np.int64)
        keys[listed] = self._listed_keys[points.candidates[listed]]
        if not listed.all():
            keys[~listed] = self._digests(points.coordinates)
        return keys

    def distinct(self, points: Points) -> Points:
        """The first of the points with each key, in order."""
        return points[first_of_each(self.keys(points))]

    def unit(self, points: Points) -> Floats:
        """(n, factors) a level's index, or a number on [0, 1] of its factor's own scale."""
        numeric, scales = self._scales
        unit = self.coordinates_of(points)[:, : len(self.factors)].copy()
        unit[:, numeric] = (scales(unit[:, numeric]) + 1) / 2
        return unit

    def on_offer(self, points: Points, offer: Offer = EVERYTHING) -> Bools:
        """(n,) which may be handed out or recommended."""
        return self.allows(points) & self._left_by(offer, points)

    def permits(self, points: Points, offer: Offer = EVERYTHING) -> Bools:
        """(n,) which a user may ask for: as `on_offer`, but they need not be among the candidates or the levels."""
        permitted, unlisted = self._left_by(offer, points), points.candidates == UNLISTED
        permitted[~unlisted] &= self.offered[points.candidates[~unlisted]]
        if unlisted.any():
            each = [factor.permits(column) for factor, column in zip(self.factors, points.coordinates.T, strict=False)]
            permitted[unlisted] &= np.logical_and.reduce([self._obeys(points.coordinates), *each])
        return permitted

    def listed_on_offer(self, offer: Offer = EVERYTHING) -> Points:
        """In order of their numbers; none where the candidates are not listed."""
        points = Points.listed(np.flatnonzero(self.offered))
        return points[self._left_by(offer, points)]

    def matches(self, points: Points, rule: Mapping[str, Level]) -> Bools:
        """(n,) which have every level that the rule names. A column that a revision dropped matches nothing."""
        found, listed = np.ones(len(points), dtype=bool), points.candidates != UNLISTED
        for name, level in rule.items():
            at = self.layout.positions.get(name)
            if at is None:
                found &= self._has(points, name, level)
                continue
            coordinate = self.factors[at].coordinate(level)
            found[listed] &= self.coordinates[points.candidates[listed], at] == coordinate
            if not listed.all():
                found[~listed] &= points.coordinates[:, at] == coordinate
        return found

    def check_rule(self, rule: Mapping[str, Level], field: str) -> None:
        """Refuses levels, as in `where` or `fixed`, that no allowed setting has."""
        if rule and not self.factors:
            raise InputError(f"{field}: `actions` have no factors to name.", field)
        check_known(rule, self.columns, field)
        for name, level in rule.items():
            self.layout.check_level(name, level, field)
        if rule and not len(self.sample(np.random.default_rng(0), 1, Offer(fixed=rule))):
            named = " and ".join(f"{quote(name)} at {quote(level)}" for name, level in rule.items())
            raise InputError(f"{field}: no candidate has {named[:400]}.", field)

    def _left_by(self, offer: Offer, points: Points) -> Bools:
        left = self.matches(points, offer.fixed)
        for rule in offer.withdrawn:
            left &= ~self.matches(points, rule)
        return left & ~among(points, offer.barred) if len(offer.barred) else left

    def _has(self, points: Points, name: str, level: Level) -> Bools:
        """(n,) for a column that is no factor."""
        constant = self.layout.constant.get(name)
        return np.full(len(points), constant is not None and constant.coordinate(level) == constant.values[0])

    def _obeys(self, coordinates: Floats) -> Bools:
        """(n,) which break no exclusion and no constraint."""
        return np.ones(len(coordinates), dtype=bool)

    def _digests(self, coordinates: Floats) -> Ints:
        labelled = [self.layout.positions[name] for name in self.labels if name in self.layout.positions]
        return digests(np.delete(coordinates, labelled, axis=1) if labelled else coordinates)

    @lazy
    def _scales(self) -> tuple[Ints, Scales]:
        numeric = np.flatnonzero([not factor.categorical for factor in self.factors])
        return numeric, Scales([self.factors[index].scale for index in numeric])

    @lazy
    def _listed_keys(self) -> Ints:
        return self._digests(self.coordinates)


class Listed(Space):
    """A space with a row for each candidate."""

    def __init__(self, layout: Layout, coordinates: Floats, offered: Bools | None = None) -> None:
        self.layout, self.notes = layout, layout.notes
        self.size, self.coordinates = len(coordinates), coordinates
        self.offered = np.ones(len(coordinates), dtype=bool) if offered is None else offered

    def allows(self, points: Points) -> Bools:
        return (points.candidates != UNLISTED) & self.offered[points.candidates]

    def sample(self, rng: np.random.Generator, count: int, offer: Offer = EVERYTHING) -> Points:
        rows = self.listed_on_offer(offer).candidates
        return Points.listed(rng.choice(rows, min(count, len(rows)), replace=False))

    def neighbours(
        self, points: Points, rng: np.random.Generator, radius: float | Floats, offer: Offer = EVERYTHING
    ) -> Points:
        """A list can be searched whole, so this is only the most alike of a few rows, whatever the radius."""
        rows = self.listed_on_offer(offer).candidates
        if not len(rows):
            return points
        drawn, here = rng.choice(rows, (16, len(points))), self.coordinates_of(points)
        changes = np.array([(self.coordinates[each] != here).sum(axis=1) for each in drawn])
        return Points.listed(drawn[np.where(changes > 0, changes, np.inf).argmin(axis=0), np.arange(len(points))])

    def marginal(self, index: int) -> tuple[Floats, Floats]:
        column = self.coordinates[self.offered, index]
        return column, np.full(len(column), 1 / len(column))

    def _rows_at(self, coordinates: Floats) -> list[Sequence[int]]:
        """The rows at each of (n, f) coordinates, those on offer first."""
        return [self._index.get(key, ()) for key in digests(coordinates).tolist()]

    def _points(self, rows: Sequence[int], coordinates: Floats) -> Points:
        candidates = np.array(rows, dtype=np.int64)
        return Points(candidates, coordinates[candidates == UNLISTED]) if UNLISTED in rows else Points(candidates)

    @lazy
    def _index(self) -> dict[int, list[int]]:
        index: dict[int, list[int]] = {}
        order = np.argsort(~self.offered, kind="stable")
        for row, key in zip(order.tolist(), digests(self.coordinates)[order].tolist(), strict=True):
            index.setdefault(key, []).append(row)
        return index

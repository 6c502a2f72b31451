"""The functional analysis of variance: any response as a sum of main effects and interactions of every order.

Each factor has features that are centred over the allowed settings. Products of their kernels are then
orthogonal over the whole space (Durrande, Ginsbourger, Roustant and Carraro), so the parts that a model omits can be
taken as random without changing what its effects mean.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import chdtrc

from core.arrays import Floats, Ints
from core.estimators.constants import CONSTANTS
from core.estimators.sample import Sample
from core.lazy import lazy
from core.model import Model
from core.space import Factor

GRID = 33
FEATURES = 6


@dataclass(frozen=True)
class FactorBasis:
    """A factor's d features, whose variances add up to 1. A number's are nearly its line, its square and so on."""

    factor: Factor
    grid: Floats
    """(g,) coordinates: every level, or some values of a number."""
    shares: Floats
    """(g,) of the allowed settings."""
    table: Floats
    """(g, d)"""

    @classmethod
    def of(cls, model: Model, index: int) -> "FactorBasis":
        factor = model.space.factors[index]
        # A finished table's rows may crowd, so its levels count equally. A mixture's amounts cannot.
        weighted = model.for_design or index in model.space.mixed
        values, weights = model.space.marginal(index) if weighted else (factor.values, None)
        grid = np.union1d(factor.values, factor.coordinates)
        if not factor.categorical:
            grid = grid[np.unique(np.linspace(0, len(grid) - 1, GRID).round().astype(np.int64))]
        shares = np.bincount(np.searchsorted(grid[1:] / 2 + grid[:-1] / 2, values), weights, len(grid))
        shares = shares / shares.sum()
        table = np.eye(len(grid)) - shares
        if len(grid) == 2:
            table = table[:, 1:]
        elif not factor.categorical:
            # The leading components of a Matérn 5/2 kernel.
            distances = np.sqrt(5) * np.abs(factor.unit(grid)[:, None] - factor.unit(grid)) / CONSTANTS.length_scale
            kernel = table @ ((1 + distances + distances**2 / 3) * np.exp(-distances)) @ table.T
            spectrum, directions = np.linalg.eigh(kernel)
            table = (directions * np.sqrt(np.maximum(spectrum, 0)))[:, ::-1][:, : min(len(grid) - 1, FEATURES)]
        return cls(factor, grid, shares, table / np.sqrt(np.sum(shares @ table**2) or 1.0))

    def at(self, coordinates: Floats) -> Floats:
        """(n, d)"""
        if self.factor.categorical:
            return self.table[coordinates.astype(np.int64)]
        places, grid = self.factor.unit(coordinates), self.factor.unit(self.grid)
        return np.column_stack([np.interp(places, grid, column) for column in self.table.T])

    @lazy
    def covariance(self) -> Floats:
        """(d, d) over the whole space."""
        return (self.table.T * self.shares) @ self.table


_BASES: WeakKeyDictionary[Model, list[FactorBasis]] = WeakKeyDictionary()


def modelled_factors(model: Model) -> list[int]:
    return sorted({at for term in model.terms for members in term.chain or [term.factors] for at in members})


class Anova:
    """Of a sample with factors. Its main effects are fitted on `cells`, which are all unless there are many."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self._space = sample, sample.model.space
        self._pairs = {frozenset(pair) for term in sample.model.terms for pair in term.chain or [term.factors]}
        self.factors = modelled_factors(sample.model)
        """Indices into the space's. All other lists here follow this one."""
        if sample.model not in _BASES:
            _BASES[sample.model] = [FactorBasis.of(sample.model, at) for at in self.factors]
        self.bases, self.cells = _BASES[sample.model], sample.landmarks
        self.features = self._features(self.cells)

    @property
    def crowded(self) -> bool:
        """The cells' mean features lie further from 0 than those of draws from the whole space would."""
        cells = np.arange(0, len(self.sample), max(len(self.sample) // (5 * CONSTANTS.kernel_cells), 1))
        features = np.hstack(self.features if len(cells) == len(self.cells) else self._features(cells))
        features = features / np.sqrt(np.maximum(np.mean(features**2, axis=0), 1e-9))
        weights = self.sample.weights[cells]
        statistic = np.sum((weights @ features) ** 2) / (weights @ weights)
        return bool(chdtrc(features.shape[1], statistic) < CONSTANTS.crowding_level)

    @lazy
    def mains(self) -> list[Floats]:
        """Each factor's (d,) coefficients in an additive ridge regression."""
        own = self.sample.weights[self.cells]
        weights = np.minimum(own / np.median(own), CONSTANTS.replicate_cap)
        columns = np.column_stack([*self.features, self.sample.target[self.cells] / np.sqrt(own)])
        columns = (columns - weights @ columns / weights.sum()) * np.sqrt(weights)[:, None]
        features, means = columns[:, :-1], columns[:, -1]
        duals = np.linalg.solve(features @ features.T + CONSTANTS.ridge * np.eye(len(means)), means)
        return np.split(duals @ features, np.cumsum([each.shape[1] for each in self.features[:-1]]))

    @lazy
    def strengths(self) -> Floats:
        """(f,) the variance of each main effect over the whole space."""
        return np.array([main @ basis.covariance @ main for basis, main in zip(self.bases, self.mains, strict=True)])

    @lazy
    def leading(self) -> list[int]:
        """The factors whose interactions are modelled, the strongest first."""
        return self.strongest(CONSTANTS.kernel_factors)

    def strongest(self, count: int) -> list[int]:
        return list(np.argsort(-self.strengths, kind="stable")[:count].tolist())

    def line(self, at: int, features: list[Floats] | None = None) -> Floats:
        """The features that a main effect stands for: all of a categorical factor's, or a number's first."""
        own = (features or self.features)[at]
        return own if self.bases[at].factor.categorical else own[:, :1]

    def weights(self, members: list[int]) -> Floats:
        """How much each takes part in interactions: half by its main effect (heredity), and half evenly."""
        strengths = self.strengths[members] + 1e-300
        return np.asarray((strengths / strengths.sum() + 1 / len(members)) / 2)

    def kernel(self, members: list[int], order: float = 1.0) -> Floats:
        """(c, c) at the `cells`, of any function of these factors. A larger `order` favours higher interactions."""
        kernel = np.ones((len(self.cells), len(self.cells)))
        weights = order * self.weights(members)
        for at, weight in zip(members, weights, strict=True):
            kernel *= 1 + (weight * self.features[at]) @ self.features[at].T
        return np.asarray((kernel - 1) / (np.prod(1 + weights) - 1))

    def omitted(self) -> tuple[Floats, Floats]:
        """For all of the sample, (u, q) features of the interactions that the model omits, and (u, r) of its shapes.

        The interactions' variances add up to 1. Half is any function of the factors. In the other half a factor's
        effect grows with the others' effects, as it does where they multiply or saturate: Tukey's non-additivity, which
        is largest just where greedy rows crowd. The shapes let a number's effect jump, as at a threshold or a cliff.
        """
        _, cells, setting = np.unique(self._space.keys(self.sample.points), return_index=True, return_inverse=True)
        weights, marks, features = self.weights(self.leading), np.unique(setting[self.cells]), self._features(cells)
        fitted = np.column_stack([features[at] @ self.mains[at] for at in self.leading])
        product, modelled, tukey, shapes = np.ones((len(fitted), len(marks))), 1.0, 0.0, []
        general_size, tukey_size = np.prod(1 + weights) - 1 - weights.sum(), 0.0
        for place, (at, weight) in enumerate(zip(self.leading, weights, strict=True)):
            shapes.append(np.sqrt(weight / 2) * self._beyond_terms(at, features[at], cells))
            part = weight * features[at] @ features[at][marks].T
            product *= 1 + part
            modelled += part
            paired = np.array([other == at or self._paired(at, other) for other in self.leading])
            for earlier in np.flatnonzero(paired[:place]):
                first, second = (self.line(each, features) for each in (at, self.leading[earlier]))
                modelled += weight * weights[earlier] * (first @ first[marks].T) * (second @ second[marks].T)
            others = fitted @ ~paired
            tukey += part * np.outer(others, others[marks])
            tukey_size += weight * (self.strengths[self.leading] @ ~paired)
        kernel = (product - modelled) / (general_size or 1.0) + tukey / (tukey_size or 1.0)
        return square_root(kernel / 2, marks)[setting], np.hstack(shapes)[setting]

    def _features(self, cells: Ints) -> list[Floats]:
        coordinates = self._space.coordinates_of(self.sample.points[cells])
        return [basis.at(coordinates[:, at]) for at, basis in zip(self.factors, self.bases, strict=True)]

    def _paired(self, first: int, second: int) -> bool:
        return frozenset((self.factors[first], self.factors[second])) in self._pairs

    def _beyond_terms(self, at: int, features: Floats, cells: Ints) -> Floats:
        """At these cells, the shapes of a number's effect that are orthogonal to its line and square in the model.

        They share a variance of 1 equally. A mixture's part has none: its shapes follow the other parts' terms.
        """
        model, index, basis = self.sample.model, self.factors[at], self.bases[at]
        if not basis.factor.curved or index in self._space.mixed:
            return features[:, :0]
        coordinates = np.repeat(self._space.coordinates_of(self.sample.points[:1]), len(basis.grid), axis=0)
        coordinates[:, index] = basis.grid
        own = np.array([0, *(term.columns.start for term in model.terms if set(term.factors) == {index})])
        roots = np.sqrt(basis.shares)[:, None]
        terms, table = roots * model.code(coordinates)[:, own], roots * basis.table
        fit = np.linalg.lstsq(terms, table)[0]
        _, sizes, shapes = np.linalg.svd(table - terms @ fit, full_matrices=False)
        left = sizes > 1e-6
        rest = features - self.sample.rows[np.ix_(cells, own)] / np.sqrt(self.sample.weights[cells, None]) @ fit
        return rest @ shapes[left].T / (sizes[left] * np.sqrt(left.sum()))


def square_root(kernel: Floats, marks: Ints | slice = slice(None)) -> Floats:
    """(u, q) F with F Fᵀ = K at the (c,) `marks`, and Nyström's extension to the other rows of the (u, c) kernel."""
    upper, pivots, rank, _ = lapack.dpstrf(kernel[marks], tol=1e-6)
    return np.asarray(solve_triangular(upper[:rank, :rank], kernel[:, pivots[:rank] - 1].T, trans="T").T)

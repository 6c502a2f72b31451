"""Forward selection among whole terms, by F tests: which of them do the residuals of a fit still follow?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from core.arrays import Floats
from core.estimators.regression import Regression
from core.estimators.sample import Sample

# The degrees of freedom that the noise elsewhere lends to the noise where a term acts.
LENT = 5


@dataclass(frozen=True, eq=False)
class Candidate:
    factors: tuple[int, ...]
    columns: Floats
    """(u, d) weighted like the sample's rows."""


@dataclass(frozen=True)
class Found:
    chain: tuple[Candidate, ...]
    """More than one where the cells cannot tell them apart."""
    chance: float
    """The p-value with which it entered, after Bonferroni's correction."""
    tests: float
    """The Bonferroni factor for having picked it."""
    share: float
    """Of the residual sum of squares at the time."""


def product(first: Floats, second: Floats) -> Floats:
    """(u, a b) every column of (u, a) times every column of (u, b)."""
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def baseline(sample: Sample) -> Regression:
    """On the intercept, if any, and a mean for each block, unless the blocks are so small that little would be left."""
    if 1 < len(sample.block_weights) <= sample.sizes.sum() / 2:
        rows = sample.block_basis.toarray()
    else:
        rows = sample.rows[:, :1] * sample.model.intercept
    return Regression.of(replace(sample, rows=rows, blocks=np.zeros_like(sample.blocks)))


def with_columns(fit: Regression, columns: Sequence[Floats]) -> Regression:
    """On the fit's columns and these."""
    return Regression.of(replace(fit.sample, rows=np.hstack([fit.solver.basis, *columns])))


def forward(fit: Regression, candidates: Sequence[Candidate], level: float, active: set[int]) -> Iterator[Found]:
    """Adds the clearest candidate and looks again, so that one real term does not bring its near-aliases along.

    The `level` is shared equally by three kinds: terms of one factor, products with a parent that is `active` or was
    found (heredity), and other products.
    """
    left, active = list(candidates), set(active)
    while left and fit.error.mean > fit.sample.floor:
        chances, gains = f_tests(fit, [each.columns for each in left])
        kinds = [len(set(each.factors)) > 1 and 1 + active.isdisjoint(each.factors) for each in left]
        sizes = Counter(kinds)
        tests = len(sizes) * np.array([sizes[kind] for kind in kinds])
        best = int(np.lexsort((-gains, chances * tests))[0])
        if chances[best] * tests[best] >= level:
            return
        tied = np.isclose(gains, gains[best], rtol=1e-9, atol=0) & np.isclose(chances, chances[best], 1e-6, 1e-300)
        after = with_columns(fit, [left[best].columns])
        chain = [left[at] for at in np.flatnonzero(tied) if np.abs(after.free(left[at].columns)).max() < 1e-6]
        yield Found(
            tuple(chain or [left[best]]),
            float(chances[best] * tests[best]),
            float(tests[best]),
            float(gains[best] / fit.error.total),
        )
        fit, left = after, [each for each in left if each not in chain and each is not left[best]]
        active.update(chain[0].factors if len(chain) == 1 else ())


def f_tests(fit: Regression, groups: Sequence[Floats]) -> tuple[Floats, Floats]:
    """For each group of (u, d) columns, the p-value of adding it to the fit, and the sum of squares that it gains."""
    chances, gains = np.ones(len(groups)), np.zeros(len(groups))
    widths, error, sample = np.array([each.shape[1] for each in groups]), fit.error, fit.sample
    scatter = sample.totals(sample.deviations**2)
    for width in np.unique(widths):
        at = np.flatnonzero(widths == width)
        columns = np.hstack([groups[each] for each in at.tolist()])
        sizes = np.sum(columns**2, axis=0).reshape(-1, width).sum(axis=1, keepdims=True)
        free = fit.free(columns).reshape(len(sample), -1, width).transpose(1, 0, 2)
        spectrum, directions = np.linalg.eigh(free.transpose(0, 2, 1) @ free)
        seen = spectrum > 1e-9 * sizes
        bases = free @ (directions / np.sqrt(np.where(seen, spectrum, np.inf))[:, None])
        explained, ranks = np.einsum("gud,gd->gu", bases, fit.residuals @ bases), seen.sum(axis=1)
        gains[at], df = np.sum(explained**2, axis=1), error.df - ranks
        # A noisy level would pass for an effect, so the noise is also judged where the term acts (Satterthwaite's df).
        spare = np.maximum(np.maximum(sample.sizes, 1) - fit.leverages - np.sum(bases**2, axis=2), 1e-6)
        weights = explained**2 / (gains[at, None] + 1e-300) + 1e-30
        held = np.sum(weights * spare, axis=1)
        local = np.sum(weights * ((fit.residuals - explained) ** 2 + scatter), axis=1) / held
        dfs = np.clip([df, np.minimum(LENT + held**2 / np.sum(weights**2 * spare, axis=1), df)], 2, None)
        noises, terms = np.maximum([(error.total - gains[at]) / dfs[0], local], sample.floor), np.maximum(ranks, 1)
        tails = fdtrc(terms, dfs, gains[at] / terms / noises).max(axis=0)
        chances[at] = np.where((ranks > 0) & (df >= 2), tails, 1)
    return chances, gains

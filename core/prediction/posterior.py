"""What one response's values say about its mean at every setting."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import erfcx

from core.arrays import Floats, Ints
from core.dataset import Dataset
from core.model import Model
from core.observations import EXACT
from core.points import Points
from core.prediction.cells import Cells, Placement, standard_units
from core.prediction.features import Features
from core.prediction.hyperparameters import SAMPLE, Hyperparameters, learn
from core.prediction.inputs import Inputs
from core.prediction.priors import PRIORS, Hypothesis
from core.prediction.regression import Belief, Regression
from core.prediction.saturation import Ceiling

# Rounds of expectation propagation for censored values.
ROUNDS = 7
# A hypothesis with a smaller chance is left out.
NEGLIGIBLE = 0.01
# Listed candidates are predicted all at once, and kept, as soon as this share of them is asked for.
WHOLE = 0.25


class Posterior:
    """On the standard scale of `units`, for the average of the blocks. The dataset must keep at least one value."""

    def __init__(self, model: Model, dataset: Dataset, *, smooth_only: bool = False) -> None:
        self.inputs, self.ceiling = Inputs(model), Ceiling.of(dataset.kept)
        self.dataset = dataset = self.ceiling.censor(dataset.kept) if self.ceiling else dataset.kept
        self.placement = Placement.of(dataset)
        self.units = standard_units(dataset, self.placement, self.inputs.centred)
        self.resolution = _resolution(dataset) / self.units.scale
        """The step to which the values were rounded."""
        self._own_keys = self.placement.keys[~self.placement.foreign]
        self._reported = self.units.standardise(dataset.levelled)
        self._hypotheses = _hypotheses(model, self.placement, smooth_only)
        # Censored values begin with next to no say: taken at their limit, they would confirm each other there.
        self._values, self._weights = self._reported, np.where(dataset.censoring == EXACT, 1, 0.01)
        self.regressions: list[Regression] = []
        self._listed: Floats | None = None
        self._fit(relearn=True)
        for round_ in range(ROUNDS if dataset.censoring.any() else 0):
            self._impute()
            self._fit(relearn=round_ % 3 == 1)

    @property
    def coefficients(self) -> Belief:
        """Of β, for the model's own coded columns. The loadings are on the same z as those of `belief`."""
        return self._averaged([each.coefficients(self.inputs.scales) for each in self.regressions])

    @property
    def fitted(self) -> float:
        """How many of the coefficients the values determine, and not the prior: the fit's degrees of freedom."""
        return float(self.chances @ [each.fitted for each in self.regressions])

    @property
    def likeliest(self) -> Regression:
        return self.regressions[int(self.chances.argmax())]

    def shifts_of(self, blocks: Ints) -> Floats:
        """(n,) for blocks as the observations number them."""
        labels, shifts = np.unique(self.dataset.blocks), self.chances @ [each.shifts for each in self.regressions]
        return shifts[np.clip(np.searchsorted(labels, blocks) - (len(labels) - len(shifts)), 0, len(shifts) - 1)]

    def moments(self, points: Points) -> Floats:
        """(3, n) the means, their variances and the noise, for any number of points."""
        offered = self.inputs.space.offered
        if self._listed is None and len(points) - len(points.coordinates) > WHOLE * np.count_nonzero(offered):
            listed = np.full((3, len(offered)), np.nan)
            listed[:, offered] = self._moments(Points.listed(np.flatnonzero(offered)))
            self._listed = listed
        if self._listed is None or len(points.coordinates) or not offered[points.candidates].all():
            return self._moments(points)
        return self._listed[:, points.candidates]

    def belief(self, points: Points) -> Belief:
        """For as many points as an (n, r) array may hold."""
        keys = self.inputs.space.keys(points)
        sites = np.minimum(np.searchsorted(self._own_keys, keys), len(self._own_keys) - 1)
        at = np.flatnonzero(self._own_keys[sites] == keys)
        encoded = self.inputs.encode(points)
        return self._averaged([each.belief(encoded, at, sites[at]) for each in self.regressions])

    def covariances(self, points: Points, belief: Belief) -> Callable[[int], Floats]:
        """From one of the points to its (n,) covariances with them all. Exact where `Belief` is only in variances."""
        keys, smooth = self.inputs.space.keys(points), self.regressions[0]
        shared, remainder = np.zeros(len(points)), None
        if smooth.learnt.smooth:
            variances, remainder = smooth.features.remainder(self.inputs.encode(points))
            shared = np.clip(self.chances[0] * variances, 0, belief.own)
            scales = np.sqrt(shared / np.maximum(variances, 1e-12))

        def covariances(at: int) -> Floats:
            found = belief.loadings @ belief.loadings[at] + (belief.own[at] - shared[at]) * (keys == keys[at])
            return found if remainder is None else found + scales * scales[at] * remainder(at)

        return covariances

    def _moments(self, points: Points) -> Floats:
        moments = np.empty((3, len(points)))
        for chunk in self.regressions[0].features.chunks(len(points)):
            belief = self.belief(points[chunk])
            moments[:, chunk] = belief.means, belief.variances, belief.noise
        return moments

    def _fit(self, *, relearn: bool) -> None:
        cells = Cells.of(self.placement, self._values, self._weights, self.dataset)
        if not relearn:
            self.regressions = [Regression(each.features, cells, each.learnt) for each in self.regressions]
            return
        learnt = [learn(self.inputs, cells, self.resolution**2 / 12, each) for each in self._hypotheses]
        chances = _chances(learnt)
        kept = [each for each, chance in zip(learnt, chances, strict=True) if chance > NEGLIGIBLE]
        self.chances: Floats = _chances(kept)
        self.regressions = [Regression(Features(self.inputs, cells, each), cells, each) for each in kept]

    def _averaged(self, beliefs: Sequence[Belief]) -> Belief:
        """The Gaussian with the mean and the covariance of the hypotheses' mixture."""
        if len(beliefs) == 1:
            return beliefs[0]
        means, own, noise = (
            self.chances @ [getattr(each, name) for each in beliefs] for name in ("means", "own", "noise")
        )
        loadings = [
            root * np.column_stack([each.loadings, each.means - means])
            for root, each in zip(np.sqrt(self.chances), beliefs, strict=True)
        ]
        return Belief(means, np.hstack(loadings), own, noise)

    def cavities(self) -> tuple[Floats, Floats, Floats]:
        """(n,) the mean and variance of each value's expectation, given all the others, and its noise."""
        regression, site = self.likeliest, self.placement.sites[self.placement.cells]
        shifts = regression.shifts[self.placement.blocks[self.placement.cells]]
        residuals, noise = regression.residuals, regression.noise * regression.inflation
        levelled = (self._values - shifts) * self._weights
        totals = np.bincount(site, levelled)
        # What the other sites say of a site, and then what its other values add.
        prior_means = totals / regression.site_weights - residuals.misses / residuals.free
        prior_precisions = 1 / np.maximum(residuals.variances / residuals.free - noise / regression.site_weights, 1e-12)
        precisions = prior_precisions[site] + (regression.site_weights[site] - self._weights) / noise[site]
        pulls = (prior_means * prior_precisions)[site] + (totals[site] - levelled) / noise[site]
        return pulls / precisions + shifts, 1 / precisions, noise[site]

    def _impute(self) -> None:
        """Replaces each censored value by the Gaussian one that would teach the same (Minka, 2001)."""
        means, variances, noise = self.cavities()
        side, spread = self.dataset.censoring, np.sqrt(variances + noise)
        inside = np.clip(side * (means - self._reported) / spread, -30, 5)
        hazard = np.sqrt(2 / np.pi) / erfcx(-inside / np.sqrt(2))
        curvature = hazard * (hazard + inside)
        weights = noise / (spread**2 / curvature - variances)
        values = means + side * spread / (hazard + inside)
        # Half steps, since the replicates of a site all move at once.
        blended = (weights + self._weights) / 2
        self._values = np.where(
            side == EXACT, self._values, (weights * values + self._weights * self._values) / 2 / blended
        )
        self._weights = np.where(side == EXACT, 1, blended)


def _hypotheses(model: Model, placement: Placement, smooth_only: bool) -> tuple[Hypothesis, ...]:
    """A sample cannot vouch for additivity, so past it one hypothesis has both the lines and the process."""
    if not model.space.factors:
        return (PRIORS.actions,)
    if len(placement.sites) > SAMPLE:
        return (replace(PRIORS.smooth, curved=1.0),)
    return (PRIORS.smooth,) if smooth_only else (PRIORS.smooth, PRIORS.additive)


def _chances(learnt: Sequence[Hyperparameters]) -> Floats:
    logs = np.array([each.evidence + (0 if each.smooth else np.log(PRIORS.additive_odds)) for each in learnt])
    return np.exp(logs - np.logaddexp.reduce(logs))


def _resolution(dataset: Dataset) -> float:
    """Two or three values always lie on some lattice, so they show no coarser rounding than to whole numbers."""
    step = float(dataset.units.difference(dataset.resolution))
    return step if len(np.unique(dataset.values)) > 3 else min(step, 1.0)

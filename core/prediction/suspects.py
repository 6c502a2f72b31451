"""Readings that may be glitches, on a surface too curved for their neighbours to say. Only a replicate can."""

import math

import numpy as np

from core.dataset import Dataset
from core.observations import EXACT
from core.points import Points
from core.prediction.posterior import Posterior
from core.screening import THRESHOLDS

# Of so many readings at one setting, two outvote a glitch.
QUORUM = 3


def suspects(posterior: Posterior, most: int) -> Points:
    """Settings with a reading as far from its prediction, in units of the noise, as a glitch would be.

    Only the `most` surprising are looked at. One that proved real keeps its place among them, so that a rough surface
    is not measured twice over.
    """
    dataset, placement = posterior.dataset, posterior.placement
    sites, values = placement.sites[placement.cells], posterior.units.standardise(dataset.levelled)
    means, variances, noise = posterior.cavities()
    misses = np.abs(values - means)
    of_sites = posterior.likeliest.residuals.surprises
    judged = (dataset.censoring == EXACT) & ~dataset.imported
    order = np.argsort(-np.maximum(misses**2 / (variances + noise), of_sites[sites]) * judged, kind="stable")
    worst = order[np.sort(np.unique(sites[order], return_index=True)[1])[:most]]

    # A glitch among replicates inflates the fitted noise.
    usual = np.sqrt(noise)
    if dataset.replicate_sd is not None:
        usual = np.minimum(usual, dataset.units.difference(dataset.replicate_sd) / posterior.units.scale)
    far = misses > THRESHOLDS.glitch * np.maximum(usual, max(posterior.resolution / math.sqrt(12), 1e-3))
    untested = judged & (np.bincount(sites)[sites] < QUORUM)
    return dataset.points[worst[np.isin(sites[worst], sites[far & untested])]]


def disputed(dataset: Dataset) -> Points:
    """Settings with an outlier of the session's own, and too few other readings to outvote it."""
    settings = dataset.replicates[1]
    return dataset.points[dataset.outliers & ~dataset.imported & (np.bincount(settings)[settings] < QUORUM)]

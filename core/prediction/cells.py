"""A dataset reduced to means. A *site* is a setting as one source measured it, and a *cell* is a site in one block."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.dataset import Dataset
from core.observations import EXACT
from core.points import Points
from core.units import Units

# Only the latest blocks get a shift each. The others share one, and their differences count as noise.
BLOCKS = 200


@dataclass(frozen=True)
class Placement:
    """Where n values were measured: at u sites, in c cells, in b blocks."""

    points: Points
    """(u,) the session's own sites come first, in the order of their keys."""
    keys: Ints
    foreign: Bools
    """(u,) imported sites, in a session that has values of its own too."""
    cells: Ints
    """(n,) each value's cell."""
    sites: Ints
    """(c,) each cell's site."""
    blocks: Ints
    """(c,) from 0. There is always at least one block."""
    block_weights: Floats
    """(b,) each block's share in their average. They are equal, but a few stray values do not count as a plate."""

    @classmethod
    def of(cls, dataset: Dataset) -> "Placement":
        foreign = dataset.imported & ~dataset.imported.all()
        _, setting = dataset.replicates
        _, first, site = np.unique(setting + len(dataset) * foreign, return_index=True, return_inverse=True)
        labels, block = np.unique(dataset.blocks, return_inverse=True)
        count = min(len(labels), BLOCKS)
        block = np.maximum(block - (len(labels) - count), 0)
        pairs, cells = np.unique(site * count + block, return_inverse=True)
        sizes = np.minimum(np.bincount(block), np.bincount(block).max() / 4) ** 2
        return cls(
            dataset.points[first],
            dataset.keys[first],
            foreign[first],
            cells,
            *np.divmod(pairs, count),
            sizes / sizes.sum(),
        )

    @property
    def block_count(self) -> int:
        return len(self.block_weights)

    def by_site(self, per_cell: Floats) -> Floats:
        return np.asarray(np.bincount(self.sites, per_cell), dtype=np.float64)


@dataclass(frozen=True)
class Cells:
    placement: Placement
    means: Floats
    """(c,)"""
    weights: Floats
    """(c,) how many exact values each mean is worth."""
    scatter: Floats
    """(u,) the sum of squares of each site's exact values about their cells' means."""
    df: Floats
    """(u,) its degrees of freedom."""

    @classmethod
    def of(cls, placement: Placement, values: Floats, weights: Floats, dataset: Dataset) -> "Cells":
        """From (n,) standard `values` and `weights`, which stand in for the dataset's censored ones."""
        cells, exact = placement.cells, dataset.censoring == EXACT
        totals, counts = np.bincount(cells, weights).astype(float), np.bincount(cells, exact)
        centres = np.bincount(cells, values * exact) / np.maximum(counts, 1)
        scatter = np.bincount(placement.sites[cells], (values - centres[cells]) ** 2 * exact).astype(float)
        df = placement.by_site(np.maximum(counts - 1.0, 0))
        return cls(placement, np.bincount(cells, values * weights) / totals, totals, scatter, df)

    @property
    def site_weights(self) -> Floats:
        return self.placement.by_site(self.weights)

    @property
    def site_means(self) -> Floats:
        return self.placement.by_site(self.means * self.weights) / self.site_weights


def standard_units(dataset: Dataset, placement: Placement, centred: bool) -> Units:
    """In which the sites' means have a root mean square of about 1, however often each was measured."""
    rough = Units.of(dataset.values, centred).spanning(dataset.levelled)
    values, setting = rough.standardise(dataset.levelled), placement.sites[placement.cells]
    means = np.bincount(setting, values) / np.bincount(setting)
    level = means.mean() if centred else 0.0
    noise = np.sum((values - means[setting]) ** 2) / max(len(values) - len(means), 1)
    spread = np.sqrt(np.mean((means - level) ** 2) + noise)
    return Units(float(rough.response(level)), float(rough.difference(spread)) or rough.scale)

"""One response's values, as both the estimator and the predictive model read them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from core.arrays import Bools, Floats, Ints
from core.lazy import lazy
from core.observations import EXACT, Controls, Observations
from core.points import Points
from core.response import Response
from core.study import Study
from core.units import Units, lattice_step

_ROWS = (
    "points",
    "keys",
    "values",
    "censoring",
    "from_design",
    "imported",
    "blocks",
    "positions",
    "outliers",
    "oddities",
)
_SWEEPS = 20


@dataclass(frozen=True, eq=False)
class Dataset:
    """n values at u distinct settings, with one verdict on each."""

    response: Response
    centred: bool
    """Adding a constant to every value stays within the model."""
    points: Points
    keys: Ints
    """(n,) from `Space.keys`: equal for replicates."""
    values: Floats
    """(n,) on the response's own scale: the logarithms, if that is `log`."""
    censoring: NDArray[np.int8]
    from_design: Bools
    imported: Bools
    blocks: Ints
    """(n,) as in the observations."""
    positions: Ints
    """(n,) into the observations."""
    outliers: Bools
    """(n,) glitches, which no model uses."""
    oddities: Bools
    """(n,) as far from the others as glitches, but they could be real, and are kept."""
    controls: Controls | None
    """With (c, 1) values on the response's scale, and no gaps."""

    @classmethod
    def of(cls, study: Study, observations: Observations, column: int = 0) -> "Dataset":
        """With no value judged an outlier yet."""
        response = study.responses[column]
        at = np.flatnonzero(~np.isnan(observations.values[:, column]))
        seen, controls = observations[at], observations.controls
        if controls is not None:
            given = ~np.isnan(controls.values[:, column])
            values = response.transform(controls.values[given, column])[:, None]
            controls = Controls(controls.names[given], controls.blocks[given], values)
        return cls(
            response=response,
            centred=study.model.intercept,
            points=seen.points,
            keys=study.space.keys(seen.points),
            values=response.transform(seen.values[:, column]),
            censoring=seen.censoring[:, column],
            from_design=seen.from_design,
            imported=seen.imported,
            blocks=seen.blocks,
            positions=at,
            outliers=np.zeros(len(at), dtype=bool),
            oddities=np.zeros(len(at), dtype=bool),
            controls=controls,
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: slice | Ints | Bools) -> "Dataset":
        return replace(self, **{name: getattr(self, name)[which] for name in _ROWS})

    @lazy
    def kept(self) -> "Dataset":
        """Without the outliers."""
        return self[~self.outliers] if self.outliers.any() else self

    @lazy
    def units(self) -> Units:
        return Units.of(self.values, self.centred)

    @lazy
    def standard(self) -> Floats:
        """(n,) the values in `units`."""
        return self.units.standardise(self.values)

    @lazy
    def levelled(self) -> Floats:
        """(n,) the values less the shifts that named controls show in their blocks, for the average block."""
        if self.controls is None or not len(self.controls.names) or self.response.kind == "pass_fail":
            return self.values
        readings = self.units.standardise(self.controls.values[:, 0])
        shifts = _shifts(self.controls, readings, self.blocks)
        return self.units.response(self.standard - shifts + shifts.mean()) if shifts.any() else self.values

    @lazy
    def resolution(self) -> float:
        """The largest step, in `units`, of which all differences are multiples; 0 if there is none.

        Values that were rounded, or that can only pass or fail, cannot show a variance below resolution² / 12.
        """
        return lattice_step(self.standard[self.censoring == EXACT])

    @lazy
    def replicates(self) -> tuple[Ints, Ints]:
        """(u,) the position of each distinct setting's first value, and (n,) each value's setting."""
        return np.unique(self.keys, return_index=True, return_inverse=True)[1:]

    @lazy
    def replicate_sd(self) -> float | None:
        """In `units`, from the median step between replicates in one block, which a glitch does not sway. None with
        fewer than three steps. Ties at the highest or lowest value may be a limit's, and show nothing.
        """
        exact = self[self.censoring == EXACT]
        order = np.lexsort((exact.keys, exact.blocks, exact.imported))
        keys, blocks, values = exact.keys[order], exact.blocks[order], self.units.standardise(exact.values[order])
        steps, ends = np.abs(np.diff(values)), (values.min(initial=np.inf), values.max(initial=-np.inf))
        steps = steps[(keys[1:] == keys[:-1]) & (np.diff(blocks) == 0) & ((steps > 0) | ~np.isin(values[1:], ends))]
        return float(np.quantile(steps, 0.5, method="lower") / np.sqrt(2) / ndtri(3 / 4)) if len(steps) > 2 else None


def _shifts(controls: Controls, readings: Floats, blocks: Ints) -> Floats:
    """(n,) the shift of each of these blocks, by a two-way fit of the controls' (c,) readings; 0 if it has none.

    Shifts are shrunk by 1 / F, so that controls which only scatter change next to nothing.
    """
    known, block = np.unique(controls.blocks, return_inverse=True)
    name = np.unique(controls.names, return_inverse=True)[1]
    shifts = np.zeros(len(known))
    for _ in range(_SWEEPS):
        centred = readings - (np.bincount(name, readings - shifts[block]) / np.bincount(name))[name]
        shifts = np.bincount(block, centred) / np.bincount(block)
    between, within = np.sum(shifts[block] ** 2), np.sum((centred - shifts[block]) ** 2)
    if between and (df := len(readings) - len(known) - name.max()) > 0:
        shifts *= max(1 - within / df * (len(known) - 1) / between, 0)
    at = np.searchsorted(known[:-1], blocks)
    return np.where(known[at] == blocks, shifts[at], 0.0)

"""All of a study's responses at once: their predictions at any points, and the goals that weigh them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.dataset import Dataset
from core.errors import InputError
from core.goals import Goals, known_values
from core.lazy import lazy
from core.messages import quote
from core.observations import ABOVE
from core.points import Points
from core.prediction.intervals import margins
from core.prediction.posterior import Posterior
from core.space.offer import EVERYTHING
from core.study import Study
from core.units import Units


class Predictor:
    """Arrays are (r, n), one row a response on the standard scale of its `units`, as `Goals` takes them."""

    def __init__(self, study: Study, dataset: Callable[[int], Dataset], *, smooth_only: bool = False) -> None:
        self.study, self.dataset, self._smooth_only = study, dataset, smooth_only
        self._posteriors: dict[int, Posterior] = {}
        self._units: dict[int, Units] = {}
        self.responses = study.responses
        first = next(column for column, each in enumerate(self.responses) if each.known is False)
        if not any(each.goal or each.limited for each in self.responses):
            # With nothing to aim for, candidates are still listed: by the first measured response, highest first.
            self.responses = tuple(
                replace(each, goal="maximize") if column == first else each
                for column, each in enumerate(self.responses)
            )
        wanted = [column for column, each in enumerate(self.responses) if each.goal or each.limited]
        self.measured = [column for column in wanted if self.responses[column].known is False] or [first]
        """The active responses that have a posterior. There is one even where all that is wanted is known."""
        self.active = sorted({*wanted, *self.measured})

    @property
    def sole(self) -> int | None:
        """The column of the only active response, if there is just one."""
        return self.active[0] if len(self.active) == 1 else None

    def has_values(self, column: int) -> bool:
        return self.responses[column].known is not False or len(self.dataset(column).kept) > 0

    @property
    def ready(self) -> bool:
        """Every response with a goal or a limit can be predicted."""
        return all(map(self.has_values, self.active))

    def posterior(self, column: int) -> Posterior:
        if column not in self._posteriors:
            self._posteriors[column] = Posterior(self.study.model, self.dataset(column), smooth_only=self._smooth_only)
        return self._posteriors[column]

    def units(self, column: int) -> Units:
        if self.responses[column].known is False:
            return self.posterior(column).units
        if column not in self._units:
            typical = self._known(column, self.study.space.sample(np.random.default_rng(0), 256, EVERYTHING))
            rough = Units.of(typical, True).spanning(typical)
            spread = float(rough.difference(rough.standardise(typical).std()))
            self._units[column] = Units(rough.centre, spread or rough.scale)
        return self._units[column]

    @lazy
    def goals(self) -> Goals:
        units = [self.units(column) if column in self.active else Units(0, 1) for column in range(len(self.responses))]
        return Goals(self.responses, units)

    @lazy
    def tried(self) -> Points:
        """The distinct settings at which an active response was measured."""
        points = Points.join([Points.listed(), *(self.posterior(column).placement.points for column in self.measured)])
        return self.study.space.distinct(points)

    def moments(self, points: Points) -> tuple[Floats, Floats]:
        """The means of the active responses, and their standard deviations."""
        means, variances = np.zeros((2, len(self.responses), len(points)))
        for column in self.active:
            if column in self.measured:
                means[column], variances[column], noise = self.posterior(column).moments(points)
                # A run of passes looks noiseless, so take the noise that the limit implies, as Wilson's test does.
                at_limit = self.responses[column].noise_at_limit / self.units(column).scale
                variances[column] *= np.maximum(at_limit**2 / noise, 1)
            else:
                # A row outside the table has no known value, and is taken to be typical.
                means[column] = np.nan_to_num(self.units(column).standardise(self._known(column, points)))
        return means, np.sqrt(variances)

    def intervals(self, column: int, points: Points) -> Floats:
        """(5, n) in the user's units: the prediction, the interval for the mean, and the one for a single response."""
        response = self.responses[column]
        if response.known is not False:
            return np.tile(known_values(response, self.study.space, points), (5, 1))
        posterior = self.posterior(column)
        means, variances, noise = posterior.moments(points)
        mean, single = margins(posterior, means, variances, noise, self.study.options.delta)
        ends = means + np.array([0 * means, -mean, mean, -single, single])
        if ceiling := posterior.ceiling:
            # The end towards the ceiling may reach it. The other allows for dips too rare to have been seen.
            far, near = (1, 2) if ceiling.side == ABOVE else (2, 1)
            sds = np.outer([1, 1, 1, 0, 0], np.sqrt(noise))
            sds[near] = 0
            ends = ceiling.reading(float(posterior.units.standardise(ceiling.value)), ends, sds)
            ends[far] -= ceiling.side * np.sqrt(noise) / 10
        return response.restore(posterior.units.response(ends))

    def unknown(self, column: int, row: int) -> InputError:
        """For settings at which a known response has no value."""
        name = quote(self.responses[column].name)
        return InputError(
            f"Response {name} is known only for the candidates, and these settings are none.", f"settings[{row}]"
        )

    def _known(self, column: int, points: Points) -> Floats:
        response = self.responses[column]
        return response.transform(known_values(response, self.study.space, points))

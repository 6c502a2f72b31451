"""The highest values of any score over what is on offer. A list is scored whole, and any other space searched."""

from collections.abc import Callable

import numpy as np

from core.arrays import Floats, Ints
from core.points import Points
from core.space import Offer, Space

Score = Callable[[Points], Floats]

SAMPLED = 192
CLIMBERS = 10
PROPOSALS = 20
# Each round's steps, as shares of a range.
RADII = np.geomspace(0.4, 0.03, 8)


def search(space: Space, offer: Offer, score: Score, starts: Points, count: int, rng: np.random.Generator) -> Points:
    """Distinct points on offer, best first: at least `count`, if there are so many.

    The best of the `starts` and of an even sample climb by ever smaller random steps. All that they see is returned,
    which gives a batch alternatives near each peak and away from them.
    """
    if space.size is not None:
        points = space.listed_on_offer(offer)
        return points[descending(score(points))] if len(points) else points
    starts = space.distinct(starts)
    # A start that is not on offer, as when it may not be repeated, gives way to a neighbour.
    allowed = space.on_offer(starts, offer)
    near = space.neighbours(starts[~allowed], rng, float(RADII[-2]), offer)
    starts = Points.join([starts[allowed], near[space.on_offer(near, offer)]])
    points = Points.join([starts, space.sample(rng, SAMPLED, offer)])
    if not len(points):
        return points
    scores = score(points)
    seen, marks = [points], [scores]
    # Starts tend to lie on one peak, so half of the climbers come from the sample.
    best = descending(scores[: len(starts)])[: CLIMBERS // 2]
    best = np.concatenate([best, len(starts) + descending(scores[len(starts) :])[: CLIMBERS - len(best)]])
    climbers, heights = points[best], scores[best]
    proposals = max(PROPOSALS, 2 * count // len(RADII) // len(best))
    owners = np.repeat(np.arange(len(best)), proposals)
    combined = climbers.coordinates
    for radius in RADII.tolist():
        rows = space.neighbours(climbers[owners], rng, radius, offer).coordinates.reshape(len(best), proposals, -1)
        allowed = space.on_offer(Points.unlisted(combined), offer)
        rows[allowed, 0] = combined[allowed]
        steps = Points.unlisted(rows.reshape(len(owners), -1))
        seen.append(steps)
        marks.append(score(steps))
        gains = (marks[-1].reshape(len(best), proposals) - heights[:, None]).round(8)
        combined = _combined(climbers.coordinates, rows, gains)
        each, highest, rose = np.arange(len(best)), gains.argmax(axis=1), gains.max(axis=1) > 0
        climbers = Points.unlisted(np.where(rose[:, None], rows[each, highest], climbers.coordinates))
        heights = heights + rose * gains[each, highest]
    found = space.distinct(Points.join(seen)[descending(np.concatenate(marks))])
    if len(found) < count:
        found = space.distinct(Points.join([found, space.sample(rng, 2 * count, offer)]))
    return found


def _combined(origins: Floats, steps: Floats, gains: Floats) -> Floats:
    """(c, f) each factor as in the best of the (c, k, f) steps that changed it and gained.

    A step changes few factors, so among many this climbs several times as fast.
    """
    merits = (steps != origins[:, None]) * gains[:, :, None]
    best = np.take_along_axis(steps, merits.argmax(axis=1)[:, None], axis=1)[:, 0]
    return np.where(merits.max(axis=1) > 0, best, origins)


def descending(scores: Floats) -> Ints:
    """The order of scores of about 1. Rounding error must not part equals, or a change of units would change it."""
    return np.argsort(-scores.round(8), kind="stable")

"""Unkind labs: each breaks an assumption of the linear Gaussian model in a way that real labs do.

A lab's factors are the same for every seed, so runs can share a design. The seed moves the optimum and the effects.
The truth is worked out from the settings as a user sees them, and owes nothing to PopArt's coding of them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from core.arrays import Floats, Ints
from core.points import Points
from core.response import Response
from core.space.base import Space
from core.space.spec import Level, Settings, SpaceSpec

Columns = Mapping[str, NDArray]
# From the generator, the columns, the true means and each measurement's place in the run, to the readings.
Reader = Callable[[np.random.Generator, Columns, Floats, Ints], Floats]
Factors = dict[str, list[Level]]


@dataclass(frozen=True, eq=False)
class Lab:
    """Higher responses are better."""

    spec: SpaceSpec
    function: Callable[[Columns], Floats]
    """The true mean response."""
    noise_sd: float
    """Near the optimum, where it varies."""
    budget: int
    inert: tuple[str, ...] = ()
    reader: Reader | None = None
    """None adds Gaussian noise."""
    glitch: int | None = None
    """The place in the run of the one reading that is off by `glitch_size` times the noise."""
    glitch_size: float = 15
    region: Columns | None = None
    """For ranges: settings spread evenly over them, among which is the optimum."""
    response: Response | None = None
    """What the user declares about it, if anything. On a log scale the true mean is the geometric one."""
    detection_limit: float = -np.inf
    """Readings below it are reported as only that."""

    @cached_property
    def everywhere(self) -> Columns:
        """Every allowed setting, or the `region`."""
        if self.region is not None:
            return self.region
        if self.spec.candidates is not None:
            return columns_of(self.spec.candidates)
        cells = np.meshgrid(*self.spec.factors.values(), indexing="ij")
        return {name: cell.ravel() for name, cell in zip(self.spec.factors, cells, strict=True)}

    @cached_property
    def truths(self) -> Floats:
        return self.function(self.everywhere)

    def means(self, settings: Sequence[Settings]) -> Floats:
        return self.function(columns_of(settings))

    def means_at(self, space: Space, points: Points) -> Floats:
        return self.means(space.settings(points))

    def progress(self, settings: Settings) -> float:
        """How far these settings truly get from the average setting (0) to the optimum (1)."""
        average = self.truths.mean()
        return float((self.means([settings])[0] - average) / (self.truths.max() - average))

    def instrument(self, seed: int) -> Callable[[Sequence[Settings]], Floats]:
        """Gives one run's noisy readings, call after call."""
        rng, done = np.random.default_rng([seed, 1]), 0

        def measure(settings: Sequence[Settings]) -> Floats:
            nonlocal done
            columns, places = columns_of(settings), done + np.arange(len(settings))
            means, done = self.function(columns), done + len(settings)
            readings = self.reader(rng, columns, means, places) if self.reader else rng.normal(means, self.noise_sd)
            return readings + self.glitch_size * self.noise_sd * (places == self.glitch)

        return measure

    def responder(self, space: Space, seed: int) -> Callable[[Points], Floats]:
        """The instrument, as `simulate` wants it."""
        measure = self.instrument(seed)
        return lambda points: measure(space.settings(points))


def columns_of(settings: Sequence[Settings]) -> Columns:
    return {name: np.array([row[name] for row in settings]) for name in settings[0]}


REACTION: Factors = {
    "temp": [40, 60, 80, 100, 120],
    "conc": [0.05, 0.1, 0.2, 0.3, 0.4],
    "equiv": [1, 1.25, 1.5, 1.75, 2],
}
SCREEN: Factors = {
    "ligand": ["XPhos", "SPhos", "RuPhos", "BrettPhos", "dppf", "PPh3"],
    "base": ["K2CO3", "Cs2CO3", "KOtBu", "DBU"],
    "solvent": ["THF", "DMF", "toluene"],
    "temp": [40, 60, 80, 100],
    "stir": [200, 400, 600],
    "vial": ["glass", "steel"],
}
IDLE = ("stir", "vial")


def linear(seed: int, noise: float = 1) -> Lab:
    """The kind one: effects add up, and the noise is Gaussian."""
    total = _additive(seed)
    return _screen(lambda x: 50 + 8 * total(x), 2 * noise)


def peak(seed: int, noise: float = 1) -> Lab:
    """A smooth peak between the ends of three factors."""
    return Lab(SpaceSpec(factors=REACTION), _hill(np.random.default_rng(seed), REACTION), 2 * noise, 48)


def decades(seed: int, noise: float = 1) -> Lab:
    """The peak is smooth in the logarithm of levels that run from 0.01 to 100."""
    factors: Factors = {"dose": [0.01, 0.1, 1, 10, 100], "salt": [1, 3, 10, 30, 100, 300], "ph": [5, 6, 7, 8, 9]}
    hill = _hill(np.random.default_rng(seed), factors, logarithmic=("dose", "salt"))
    return Lab(SpaceSpec(factors=factors), hill, 2 * noise, 48)


def wide_grid(seed: int, noise: float = 1) -> Lab:
    """A peak on a grid that is too large to list."""
    factors: Factors = {name: list(range(18)) for name in ("a", "b", "c", "d")}
    return Lab(SpaceSpec(factors=factors), _hill(np.random.default_rng(seed), factors), 2 * noise, 80)


def two_peaks(seed: int, noise: float = 1) -> Lab:
    """The lower peak is the wider one."""
    rng, factors = np.random.default_rng(seed), {name: list(range(7)) for name in ("a", "b", "c")}
    centre = 3 + rng.choice([-1, 1], 3) * rng.uniform(1, 2.5, 3)

    def function(x: Columns) -> Floats:
        at = np.column_stack([x[name] for name in factors])
        high, low = (((at - each) ** 2).sum(axis=1) for each in (centre, 6 - centre))
        return 10 + np.maximum(80 * np.exp(-high / 7), 60 * np.exp(-low / 14))

    return Lab(SpaceSpec(factors=factors), function, 2 * noise, 72)


def multiplying(seed: int, noise: float = 1) -> Lab:
    """Each of six factors takes its share of the yield, and the numeric ones have their best between the ends."""
    rng = np.random.default_rng(seed)
    factors = {name: SCREEN[name] for name in ("ligand", "base", "solvent")} | REACTION
    shares = {name: rng.permutation(np.linspace(0.45, 1, len(factors[name]))) for name in ("ligand", "base", "solvent")}
    shares |= {name: np.exp(-(((np.arange(5) - rng.uniform(1, 3)) / 3.5) ** 2)) for name in REACTION}

    def function(x: Columns) -> Floats:
        return 96 * np.prod([_lookup(factors[name], shares[name], x[name]) for name in factors], axis=0)

    return Lab(SpaceSpec(factors=factors), function, 2 * noise, 96)


def equal(seed: int, noise: float = 1) -> Lab:
    """One ligand adds 20 to 40, and there is no noise at all."""
    ligand = np.random.default_rng(seed).choice(SCREEN["ligand"])
    return replace(_screen(lambda x: 40 + 20.0 * (x["ligand"] == ligand), 0), inert=tuple(SCREEN)[1:])


def pass_fail(seed: int, noise: float = 1) -> Lab:
    """Readings are 1 or 0, and the mean is the chance of 1."""
    total = _additive(seed)
    lab = _screen(lambda x: expit(1.5 * total(x) / noise - 1), 0.25, lambda rng, x, means, _: rng.binomial(1, means))
    return replace(lab, budget=160)


def rounded(seed: int, noise: float = 1) -> Lab:
    """Readings are rounded to 5, which is far more than the noise."""
    lab = linear(seed, noise / 2)
    return replace(lab, reader=lambda rng, x, means, _: 5 * np.round(rng.normal(means, lab.noise_sd) / 5))


def log_normal(seed: int, noise: float = 1) -> Lab:
    """Effects and noise both multiply, so readings have a long upper tail."""
    total, spread = _additive(seed), 0.4 * noise
    lab = _screen(
        lambda x: 10 * np.exp(0.5 * total(x)),
        0,
        lambda rng, x, means, _: means * rng.lognormal(-(spread**2) / 2, spread, len(means)),
    )
    return replace(lab, noise_sd=float(lab.truths.max() * np.sqrt(np.expm1(spread**2))))


def glitch(seed: int, noise: float = 1) -> Lab:
    return _with_glitch(linear(seed, noise), seed)


def peak_glitch(seed: int, noise: float = 1) -> Lab:
    return _with_glitch(peak(seed, noise), seed)


def multiplying_glitch(seed: int, noise: float = 1) -> Lab:
    return _with_glitch(multiplying(seed, noise), seed)


def switch_glitch(seed: int, noise: float = 1) -> Lab:
    return _with_glitch(switch(seed, noise), seed)


def threshold(seed: int, noise: float = 1) -> Lab:
    """Nothing happens until it is hot enough."""
    total, onset = _additive(seed, slope=0), np.random.default_rng([seed, 2]).choice([50, 70, 90])
    return _screen(lambda x: 5 + (x["temp"] > onset) * (50 + 8 * total(x)), 2 * noise)


def saturation(seed: int, noise: float = 1) -> Lab:
    """Readings stop at 0 and 100, and many settings are at one or the other."""
    total, sd = _additive(seed), 3 * noise

    def free(x: Columns) -> Floats:
        return 35 + 25 * total(x)

    def above(excess: Floats) -> Floats:
        """The mean of max(0, excess + noise)."""
        return excess * ndtr(excess / sd) + sd * np.exp(-((excess / sd) ** 2) / 2) / np.sqrt(2 * np.pi)

    return _screen(
        lambda x: above(free(x)) - above(free(x) - 100), sd, lambda rng, x, *_: np.clip(rng.normal(free(x), sd), 0, 100)
    )


def growing_noise(seed: int, noise: float = 1) -> Lab:
    """The noise is a tenth of the mean."""
    total = _additive(seed)
    lab = _screen(
        lambda x: np.maximum(40 + 10 * total(x), 1), 0, lambda rng, x, means, _: rng.normal(means, 0.1 * noise * means)
    )
    return replace(lab, noise_sd=float(0.1 * noise * lab.truths.max()))


def drift(seed: int, noise: float = 1) -> Lab:
    """Readings creep by 2σ over the budget, and nobody has declared blocks. The truth is that of its middle."""
    lab = linear(seed, noise)
    step = np.random.default_rng([seed, 2]).choice([-2, 2]) * lab.noise_sd / lab.budget
    return replace(lab, reader=lambda rng, x, means, at: rng.normal(means + step * (at - lab.budget / 2), lab.noise_sd))


def switch(seed: int, noise: float = 1) -> Lab:
    """In one solvent the other factors have other, larger effects."""
    usual, other = _additive(seed), _additive(seed + 2**32)
    solvent = np.random.default_rng([seed, 2]).choice(SCREEN["solvent"])
    lab = _screen(lambda x: np.where(x["solvent"] == solvent, 50 + 12 * other(x), 45 + 5 * usual(x)), 2 * noise)
    return replace(lab, budget=120)


def long_tail(seed: int, noise: float = 1) -> Lab:
    """A rough surface on which a few settings give many times the usual, and a budget that could try nearly all."""
    rng, sizes = np.random.default_rng(seed), {"a": 3, "b": 3, "c": 4, "d": 3}
    logs = sum(np.ix_(*(0.2 * rng.standard_normal(size) for size in sizes.values())))
    table = 10 * np.exp(logs + 0.8 * rng.standard_normal(logs.shape))
    spec = SpaceSpec(factors={name: list(range(size)) for name, size in sizes.items()})
    return Lab(spec, lambda x: table[tuple(x[name] for name in sizes)], 0.1 * noise, 100)


def cliff(seed: int, noise: float = 1) -> Lab:
    """The yield grows with the temperature, until the product falls apart."""
    rng = np.random.default_rng(seed)
    factors: Factors = {"temp": list(range(40, 130, 10)), "conc": REACTION["conc"]}
    factors |= {name: SCREEN[name] for name in ("solvent", "vial")}
    edge, gains = rng.uniform(80, 115), rng.permutation([0.0, 6, 12])

    def function(x: Columns) -> Floats:
        formed = 0.6 * x["temp"] + 30 * x["conc"] + _lookup(factors["solvent"], gains, x["solvent"])
        return formed * np.where(x["temp"] < edge, 1, 0.1)

    return Lab(SpaceSpec(factors=factors), function, 2 * noise, 60, ("vial",))


def enzyme_dip(seed: int, noise: float = 1) -> Lab:
    """An enzyme with a best pH, which much substrate inhibits. The glitch is too low."""
    rng = np.random.default_rng(seed)
    factors: Factors = {
        "substrate": [1, 2, 5, 10, 20, 50, 100],
        "ph": [5, 6, 7, 8, 9],
        "buffer": ["Tris", "MES", "PBS"],
    }
    half, best_ph, shares = rng.uniform(2, 10), rng.uniform(6, 8), rng.permutation([0.6, 0.8, 1])

    def function(x: Columns) -> Floats:
        bound = 1 / (half / x["substrate"] + 1 + x["substrate"] / (8 * half))
        active = 1 / (1 + 10.0 ** (x["ph"] - best_ph - 1) + 10.0 ** (best_ph - 1 - x["ph"]))
        return 150 * bound * active * _lookup(factors["buffer"], shares, x["buffer"])

    lab = Lab(SpaceSpec(factors=factors | {name: SCREEN[name] for name in IDLE}), function, 2 * noise, 72, IDLE)
    return replace(_with_glitch(lab, seed), glitch_size=-15)


def impurity(seed: int, noise: float = 1) -> Lab:
    """Effects and noise multiply, and the least is best. So the search crowds where all is flat and quiet."""
    total = _additive(seed)
    return _shortfall(0, lambda x: 5 * np.exp(0.7 * total(x)), 0.1 * noise)


def purity(seed: int, noise: float = 1) -> Lab:
    """The noise is in proportion to what is missing from 100, which no log scale shows."""
    total = _additive(seed)
    return _shortfall(100, lambda x: np.maximum(20 + 6 * total(x), 1), 0.15 * noise)


def counts(seed: int, noise: float = 1) -> Lab:
    """Small whole numbers, with Poisson's noise."""
    total = _additive(seed)
    lab = _screen(lambda x: 3 / noise**2 * np.exp(0.6 * total(x)), 0, lambda rng, x, means, _: rng.poisson(means))
    return replace(lab, noise_sd=float(np.sqrt(lab.truths.max())))


def synergy(seed: int, noise: float = 1) -> Lab:
    """One ligand and one base do far better together than apart."""
    total, rng = _additive(seed), np.random.default_rng([seed, 2])
    ligand, base = rng.choice(SCREEN["ligand"]), rng.choice(SCREEN["base"])
    return _screen(lambda x: 40 + 5 * total(x) + 30 * (x["ligand"] == ligand) * (x["base"] == base), 2 * noise)


def ridge(seed: int, noise: float = 1) -> Lab:
    """Heat and time make up for each other, and the crest rises gently towards one end."""
    rng, factors = np.random.default_rng(seed), {"temp": list(range(40, 130, 10)), "time": list(range(1, 10))}
    crest, rise = rng.uniform(-0.3, 0.3), rng.choice([-8, 8])

    def function(x: Columns) -> Floats:
        heat, time = (x["temp"] - 80) / 40, (x["time"] - 5) / 4
        return (70 + rise * (heat - time)) * np.exp(-(((heat + time - crest) / 0.7) ** 2))

    return Lab(SpaceSpec(factors=factors | {name: SCREEN[name] for name in IDLE}), function, 2 * noise, 60, IDLE)


def declared_log(seed: int, noise: float = 1) -> Lab:
    lab, spread = log_normal(seed, noise), 0.4 * noise
    return replace(
        lab,
        reader=lambda rng, x, means, _: means * rng.lognormal(0, spread, len(means)),
        response=Response("titre", "maximize", scale="log"),
    )


def declared_pass_fail(seed: int, noise: float = 1) -> Lab:
    return replace(pass_fail(seed, noise), response=Response("crystals", "maximize", kind="pass_fail"))


def censored(seed: int, noise: float = 1) -> Lab:
    """A third of the settings are below the detection limit."""
    lab = replace(linear(seed, noise), response=Response("signal", "maximize"))
    return replace(lab, detection_limit=float(np.quantile(lab.truths, 1 / 3)))


def censored_log(seed: int, noise: float = 1) -> Lab:
    lab = declared_log(seed, noise / 2)
    return replace(lab, detection_limit=float(np.quantile(lab.truths, 1 / 3)))


def _with_glitch(lab: Lab, seed: int) -> Lab:
    """One reading, in the first half of the budget, is a glitch."""
    return replace(lab, glitch=int(np.random.default_rng([seed, 2]).integers(lab.budget // 2)))


def _shortfall(top: float, missing: Callable[[Columns], Floats], share: float) -> Lab:
    """The noise is this share of what is missing from the top."""
    lab = _screen(lambda x: top - missing(x), 0, lambda rng, x, means, _: rng.normal(means, share * (top - means)))
    return replace(lab, noise_sd=float(share * (top - lab.truths.max())))


def _screen(function: Callable[[Columns], Floats], noise_sd: float, reader: Reader | None = None) -> Lab:
    return Lab(SpaceSpec(factors=SCREEN), function, noise_sd, 80, IDLE, reader)


def _additive(seed: int, slope: float = 1) -> Callable[[Columns], Floats]:
    """A sum of the effects of the first four factors of SCREEN, with mean 0 and a standard deviation near 1.5."""
    rng = np.random.default_rng(seed)
    effects = {name: rng.standard_normal(len(SCREEN[name])) for name in ("ligand", "base", "solvent")}
    effects = {
        name: size * (values - values.mean()) / values.std()
        for (name, values), size in zip(effects.items(), (1, 0.7, 0.5), strict=True)
    }
    effects["temp"] = slope * rng.choice([-1, 1]) * np.linspace(-0.8, 0.8, 4)
    return lambda x: sum(_lookup(SCREEN[name], values, x[name]) for name, values in effects.items())


def _hill(rng: np.random.Generator, factors: Factors, logarithmic: Sequence[str] = ()) -> Callable[[Columns], Floats]:
    """A Gaussian hill of height 94, with its top in the middle half of every factor."""
    centres, widths = rng.uniform(0.25, 0.75, len(factors)), rng.uniform(0.45, 0.9, len(factors))

    def unit(name: str, values: NDArray) -> Floats:
        scale = np.log if name in logarithmic else np.asarray
        low, high = scale([factors[name][0], factors[name][-1]])
        return (scale(values) - low) / (high - low)

    def function(x: Columns) -> Floats:
        at = np.column_stack([unit(name, x[name]) for name in factors])
        return 94 * np.exp(-(((at - centres) / widths) ** 2).sum(axis=1))

    return function


def _lookup(levels: Sequence[Level], values: Floats, column: NDArray) -> Floats:
    return (column[:, None] == np.array(levels)) @ values


# Each takes a seed, and a multiple of its usual noise. Constants may be chosen on the first group only.
DEVELOPMENT = (
    linear,
    peak,
    wide_grid,
    multiplying,
    equal,
    log_normal,
    glitch,
    peak_glitch,
    multiplying_glitch,
    saturation,
    declared_log,
    censored,
    long_tail,
    cliff,
    enzyme_dip,
    impurity,
    purity,
)
REPORT_ONLY = (
    decades,
    two_peaks,
    pass_fail,
    rounded,
    threshold,
    growing_noise,
    drift,
    switch,
    declared_pass_fail,
    censored_log,
    switch_glitch,
    counts,
    synergy,
    ridge,
)
LABS: dict[str, Callable[..., Lab]] = {make.__name__: make for make in DEVELOPMENT + REPORT_ONLY}

"""Every number in the default estimator that was chosen, with its reason. Numerical tolerances stand by their use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """ "Without it" refers to the table of ablations that `python -m benchmarks estimation` writes."""

    replicate_cap: float = 2.0
    """Before the noise is known, no setting counts for more than this many times the median number of replicates."""
    pile: float = 0.25
    """Where this share of the responses has their lowest or highest value, that is a limit."""
    test_level: float = 0.02
    """Of the preliminary tests that choose an error term: lack of fit, pooling, and a shift of imports."""
    crowding_level: float = 0.02
    """Of the test that the cells are spread over the space, so that omitted interactions average out."""
    fewest_df: float = 2.0
    """With fewer degrees of freedom for the noise there is no interval."""
    largest_pilot: int = 150
    """Columns. It bounds the time."""
    look_ahead: int = 20
    """Forward selection goes this far past its best size, since effects that are not in yet hide each other."""
    heredity: tuple[float, float, float] = (0.45, 0.45, 0.1)
    """With fewer rows than terms, the prior's mass on main effects, products with an active parent, and the others."""
    patience: float = 3.0
    """The full inverse of Q needs no sparsity, so it is preferred until its intervals are this many times wider."""
    rivals: tuple[int, int] = (2, 6)
    """The fewest and the most columns, beside the pilot, whose bias each sparse estimate cancels."""
    collinear: float = 0.55
    """A column this well correlated with an effect is a rival, however few the rows."""
    guard_share: float = 0.2
    """Of the degrees of freedom, what the rivals may use, and as many the trends that columns share."""
    tail: tuple[float, float] = (2.0, 4.0)
    """An interval allows for one response off by so many times the largest residual: if Gaussian, and at most."""
    rounding_bias: float = 1 / 3
    """In steps. Rounding is off by at most 1/2, and has a standard deviation of 0.29."""
    kernel_cells: int = 300
    kernel_factors: int = 16
    """Interactions are studied on at most this many cells, and among this many factors. They bound the time."""
    length_scale: float = 0.75
    """Over this share of its range, a numeric factor's effect may change its course."""
    ridge: float = 0.1
    """The penalty in the rough additive fit that ranks the factors."""
    interaction_size: float = 0.5
    """The variance of omitted interactions, over that of the main effects, that crowded data must refute."""
    refuted: float = 6.63
    """Twice the log likelihood ratio that refutes it, or shows a jump: the 1% point of χ²₁."""
    contradiction: float = 4.0
    """Imported data are dropped where new responses miss their fit by this many times the variance of the noise."""
    undetected: float = 4.0
    """A level that is never detected may lie this far past the limit, where the responses lie within ±1."""
    square_share: float = 0.25
    """Of another effect's share of δ, for a square that `auto` added. It should cost the others little."""
    effect_size: float = 3.0
    """For `evidence`, a real effect is taken to be about this many standard errors,"""
    effect_share: float = 0.25
    """and at most this share of the effects to be real. The benchmark shows the calibration."""


CONSTANTS = Constants()

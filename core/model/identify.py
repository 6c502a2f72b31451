"""What a list of rows can identify, and the refusal where that is nothing of use."""

from dataclasses import replace
from itertools import islice

import numpy as np

from core.arrays import Floats, Ints
from core.errors import InputError
from core.messages import SHOWN, listing
from core.model.aliasing import find_aliasing
from core.model.coding import CHUNK_CELLS
from core.model.model import Model
from core.units import peaks


def identify(model: Model, *, for_design: bool, field: str) -> Model:
    """A design needs the rows on offer to identify effects by themselves; a finished table may count on sparsity."""
    offered = model.space.offered
    matrix = model.matrix if offered.all() else model.matrix[offered]
    if not for_design and len(matrix) < model.rank:
        return _pairwise(model)
    found = find_aliasing(model, _gram(matrix, rescale=not model.intercept))
    mostly_aliased = _aliased_share(found) > 0.5
    if not for_design:
        return _pairwise(model) if mostly_aliased else found
    # A running study may narrow its list to a few candidates.
    if mostly_aliased and len(matrix) < model.rank and not model.space.layout.revised:
        raise unidentified(found, f"{len(matrix):,} candidates are fewer than the {model.rank:,} terms", field)
    return check_identified(found, field)


def check_identified(model: Model, field: str) -> Model:
    if _aliased_share(model) == 1:
        raise unidentified(model, "the columns only ever change together, or not at all", field)
    return model


def _aliased_share(model: Model) -> float:
    """Of the effects that were asked for."""
    asked = [term for term in model.terms if not (model.auto and term.square)]
    return float(model.aliased[: asked[-1].effects.stop].mean())


def unidentified(model: Model, cause: str, field: str) -> InputError:
    terms = [term for term in model.terms if model.aliased[term.effects].any()]
    terms.sort(key=lambda term: term.columns.start - term.columns.stop)
    advice = "Add candidates or leave columns out"
    if model.space.layout.revised:
        advice = "To go on with so few candidates, withdraw the others instead"
    elif model.intercept:
        advice += ", choose fewer terms, or put a column that only names or describes rows among the `labels`"
    names = listing([term.name for term in terms])
    return InputError(f"The effects of {names} cannot be identified (they are aliased): {cause}. {advice}.", field)


def _gram(matrix: Floats, *, rescale: bool) -> Floats:
    """Raw columns and rows come at any scale; bringing them to 1 does not change which columns are aliased."""
    if not rescale:
        return matrix.T @ matrix
    sizes = peaks(matrix)
    gram = np.zeros((matrix.shape[1],) * 2)
    step = max(CHUNK_CELLS // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        rows = matrix[start : start + step] / sizes
        rows /= peaks(rows, 1)[:, None]
        gram += rows.T @ rows
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    return gram / norms / norms[:, None]


def parallel_columns(model: Model) -> tuple[Ints, Floats]:
    """(p,) a number that columns share if they are multiples of each other, and their signs; 0 for an empty one."""
    matrix = model.matrix
    columns = matrix - matrix.mean(axis=0) if model.intercept else matrix / peaks(matrix)
    norms = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    # Parallel columns have the same fingerprint, so sorting finds them without comparing every pair.
    prints = (
        np.random.default_rng(0).standard_normal((3, len(columns))) @ columns / np.where(norms < 1e-9, np.inf, norms)
    )
    signs = np.sign(prints[0])
    order = np.argsort(prints[0] * signs)
    groups = np.empty(len(order), dtype=np.int64)
    groups[order] = np.cumsum(np.abs(np.diff((prints * signs)[:, order], prepend=np.inf)).max(axis=0) > 1e-9)
    return groups, signs


def _pairwise(model: Model) -> Model:
    """Marks the effects whose columns are empty or multiples of each other, which not even sparsity tells apart."""
    groups, signs = parallel_columns(model)
    empty = signs == 0
    effects_of: dict[int, list[int]] = {}
    homes = np.asarray(abs(model.contrasts).argmax(axis=1)).ravel()
    # The two parts of a mixture are parallel too, but their effects are not those of their columns.
    mixed = model.space.mixed
    for term in model.terms:
        if mixed.intersection(term.factors):
            groups[term.columns] = -1 - np.r_[term.columns]
    for effect, column in enumerate(homes):
        if not empty[column]:
            effects_of.setdefault(groups[column], []).append(effect)
    partners = []
    for column in homes:
        others = (other for other in effects_of.get(groups[column], ()) if homes[other] != column)
        partners.append(tuple(model.names[other] for other in islice(others, SHOWN)))
    aliased = empty[homes] | np.array([bool(names) for names in partners])
    return replace(model, aliased=aliased, aliased_with=tuple(partners))

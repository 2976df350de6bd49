"""Borrowing gradients from a source: another problem that is observed and never played.

The learner's own tasks, taken together, and the source are a pair of tasks with a σ of their own.
For a pair, A^(−1/2) gives the other's gradient the weight (1 − σ)/(1 + σ) beside one's own.

That σ is calibrated by asking whether the source's lesson holds here. The source has a favourite
coordinate, which leads each rival k by some amount a year:

    t_k = how far that lead falls short in the learner's own gradients, in standard errors
    z_k = max(0, t_k²/2 − ln d), and 0 where the lead does not fall short
    σ² = Var_Δ(softmax(z), the uniform point)

t_k²/2 is the log likelihood ratio of a real shortfall to none, and ln d is about the most that
noise gives it among d rivals. A difference that only confirms the favourite loosens nothing.

Where the two coordinates differ less here than in the source, the lead that is expected shrinks in
proportion. Otherwise two that have not differed yet would count as a shortfall.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.learn.calibration import widest_gap
from mtportfolio.learn.simplex import softmin

_ROUNDING = 1e-24  # Coordinates whose squared differences sum to less than this are the same.


class Evidence(NamedTuple):
    """A history of gradients. A row covers one period, or sums several."""

    years: Array  # rows: the time that each covers
    gradients: Array  # rows × d, each row centred
    squares: Array  # rows: the squared half-ranges of the gradients, which set the adaptive rate


def evidence_from(gradients: Array, years: Array) -> Evidence:
    """The evidence of a gradient in each period."""
    centred = gradients - gradients.mean(axis=1, keepdims=True)
    return Evidence(years=years, gradients=centred, squares=(np.ptp(centred, axis=1) / 2) ** 2)


def _sums_of_first(rows: Array, counts: Array) -> Array:
    """For each count, the sum of that many first rows."""
    running = np.concatenate([np.zeros((1, *rows.shape[1:])), rows.cumsum(axis=0)])
    return np.asarray(running[counts])


def totals(evidence: Evidence, counts: Array) -> Evidence:
    """A row for each count, which sums that many first rows of the evidence."""
    return Evidence(*(_sums_of_first(rows, counts) for rows in evidence))


def weight_of(sigma: Array | float) -> Array:
    """The weight of a source's gradient beside the learner's own: 1 at σ = 0, and 0 at σ = 1."""
    return np.asarray((1 - sigma) / (1 + sigma))


def _shortfalls(
    own: Evidence, known: Array, source: Evidence, released: Array, favourite: int
) -> Array:
    """t_k for each rival of the favourite, from the first `known` and `released` rows."""
    own_leads = own.gradients - own.gradients[:, [favourite]]
    source_leads = source.gradients - source.gradients[:, [favourite]]
    own_years = _sums_of_first(own.years, known)
    share = (own_years / _sums_of_first(source.years, released))[:, None]
    own_noise = _sums_of_first(own_leads**2, known)
    source_noise = share * _sums_of_first(source_leads**2, released)  # Over as long a time
    quietness = np.sqrt(np.minimum(own_noise / np.where(source_noise > 0, source_noise, np.inf), 1))
    promised = quietness * share * _sums_of_first(source_leads, released)
    shortfall = np.maximum(promised - _sums_of_first(own_leads, known), 0)
    variance = own_noise + quietness**2 * share * source_noise
    return np.asarray(shortfall / np.sqrt(np.where(variance > _ROUNDING, variance, np.inf)))


@cached_kernel
def _pilot_gaps(tilts: Array, pilots: Array, out: Array) -> None:
    """√Var_Δ of the first pilot, and of a second that leans by each row of `tilts`."""
    for t in range(len(tilts)):
        softmin(tilts[t], 0.0, pilots[0])
        softmin(tilts[t], 1.0, pilots[1])
        out[t] = widest_gap(pilots, None)


def calibrated_sigmas(own: Evidence, known: Array, source: Evidence, released: Array) -> Array:
    """The σ between the learner and a source at each of several moments.

    At moment t the learner has seen the first known[t] rows of its own evidence, and the first
    released[t] rows of the source's.
    """
    size = own.gradients.shape[1]
    favourites = _sums_of_first(source.gradients, released).argmin(axis=1)
    shortfalls = np.zeros((len(known), size))
    for favourite in np.unique(favourites):
        moments = (favourites == favourite) & (released > 0)
        shortfalls[moments] = _shortfalls(own, known[moments], source, released[moments], favourite)
    surprises = np.maximum(shortfalls**2 / 2 - math.log(size), 0)
    sigmas = np.empty(len(known))
    _pilot_gaps(-surprises, np.empty((2, size)), sigmas)
    return sigmas

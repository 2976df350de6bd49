"""Multitask online mirror descent, for any convex loss.

The method is that of Cesa-Bianchi, Laforgue, Paudice and Pontil, "Multitask Online Mirror Descent"
(TMLR, 2022). Every learner has `predict`, `update` and `save`, and `theory` holds the bounds.
"""

from mtportfolio.learn import theory
from mtportfolio.learn.base import Learner
from mtportfolio.learn.eg import MTEG
from mtportfolio.learn.hedge import Hedge
from mtportfolio.learn.mirror import MTOMD, MirrorMap
from mtportfolio.learn.norms import MTOGD, MTPNorm
from mtportfolio.learn.rates import Smooth, Tuned
from mtportfolio.learn.resume import load

__all__ = [
    "MTEG",
    "MTOGD",
    "MTOMD",
    "Hedge",
    "Learner",
    "MTPNorm",
    "MirrorMap",
    "Smooth",
    "Tuned",
    "load",
    "theory",
]

"""Multitask online mirror descent, for any convex loss.

The method is that of Cesa-Bianchi, Laforgue, Paudice and Pontil, "Multitask Online Mirror Descent"
(TMLR, 2022). Every learner has `predict`, `update` and `save`, and `theory` holds the bounds.
"""

from mtportfolio.learn import theory
from mtportfolio.learn._base import Learner, Tuned
from mtportfolio.learn._eg import MTEG
from mtportfolio.learn._hedge import Hedge
from mtportfolio.learn._load import load
from mtportfolio.learn._mirror import MTOMD, MirrorMap
from mtportfolio.learn._norms import MTOGD, MTPNorm

__all__ = [
    "MTEG",
    "MTOGD",
    "MTOMD",
    "Hedge",
    "Learner",
    "MTPNorm",
    "MirrorMap",
    "Tuned",
    "load",
    "theory",
]

"""How the tracker's and the track decoder's pairs of logits become booleans."""

import numpy as np

from metric_impl.networks.interfaces import Floats, Mask


def neither_is_likely(logits: Floats) -> Mask:
    """(1 − sigmoid(a)) · (1 − sigmoid(b)) > 0.5 for pairs (..., ab), in a form that cannot overflow."""
    return np.asarray(np.logaddexp(0, logits).sum(-1) < np.log(2))

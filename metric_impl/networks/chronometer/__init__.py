"""Visual Chronometer: a window of frames → the logarithm of its physical FPS."""

from metric_impl.networks.chronometer.network import Chronometer

__all__ = ["Chronometer"]

"""Motion metrics for generated videos: `score_video` to use them, and the records to add your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metric_impl.calibration import Calibration as Calibration
    from metric_impl.errors import Failed as Failed
    from metric_impl.errors import NotApplicable as NotApplicable
    from metric_impl.evidence import Evidence as Evidence
    from metric_impl.evidence import Facts as Facts
    from metric_impl.host import tune_process as tune_process
    from metric_impl.inputs.masks import load_prompts as load_prompts
    from metric_impl.metrics.base import Measurement as Measurement
    from metric_impl.metrics.base import Metric as Metric
    from metric_impl.parameters import Parameters as Parameters
    from metric_impl.passes.base import Clip as Clip
    from metric_impl.passes.base import Input as Input
    from metric_impl.passes.base import Network as Network
    from metric_impl.passes.base import Pass as Pass
    from metric_impl.passes.base import Stage as Stage
    from metric_impl.scoring import Score as Score
    from metric_impl.scoring import score_video as score_video
    from metric_impl.scoring import score_videos as score_videos
    from metric_impl.weights.checkpoints import Checkpoint as Checkpoint
    from metric_impl.weights.checkpoints import HubSource as HubSource

__version__ = "0.3.0"

_MODULES = {
    "scoring": ["Score", "score_video", "score_videos"],
    "host": ["tune_process"],
    "metrics.base": ["Measurement", "Metric"],
    "passes.base": ["Clip", "Input", "Network", "Pass", "Stage"],
    "calibration": ["Calibration"],
    "errors": ["Failed", "NotApplicable"],
    "evidence": ["Evidence", "Facts"],
    "inputs.masks": ["load_prompts"],
    "parameters": ["Parameters"],
    "weights.checkpoints": ["Checkpoint", "HubSource"],
}
if not TYPE_CHECKING:
    __all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    # Lazy, so that commands which need only `errors` or `files` start at once.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

import math

import pytest

from metric_impl.errors import NotApplicable
from metric_impl.passes.phyfps.metrics import METRICS
from tests.phyfps.support import CV, ERROR, GOLDENS, NAMES, TOLERANCES

MEASURE = {metric.name: metric.measure for metric in METRICS}


def facts(windows, fps=24.0, manifest_fps=None, stretch=1.0):
    return {
        "window_log_fps": [math.log(value) for value in windows],
        "window_starts": list(range(0, 4 * len(windows), 4)),
        "stretch_factor": stretch,
        "video": {"fps": fps},
        "manifest_fps": manifest_fps,
    }


@pytest.mark.parametrize("case", GOLDENS["arithmetic_cases"])
@pytest.mark.parametrize("name", NAMES)
def test_recorded_arithmetic(case, name):
    given = facts(case["window_fps_unrounded"], case["meta_fps"], stretch=case["stretch_factor"])
    if name == CV and len(case["window_fps_unrounded"]) == 1:
        with pytest.raises(NotApplicable) as refusal:
            MEASURE[name](given)
        assert refusal.value.reason == "single_window"
        return
    raw, details, _ = MEASURE[name](given)
    assert raw == pytest.approx(case[name], abs=TOLERANCES[name])
    assert details["mean_phyfps"] == pytest.approx(case["avg_phyfps"], abs=TOLERANCES["avg_phyfps"])
    assert details["stretched"] == (case["stretch_factor"] > 1)


@pytest.mark.parametrize(("fps", "error", "source"), [(24.0, 4, "container"), (None, 10, "manifest")])
def test_the_manifest_is_only_a_fallback(fps, error, source):
    raw, details, _ = MEASURE[ERROR](facts([20, 20], fps, manifest_fps=30.0))
    assert (raw, details["fps_source"]) == (error, source)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("manifest_fps", [None, 0, -1, math.nan])
def test_no_frame_rate_means_no_score(name, manifest_fps):
    with pytest.raises(NotApplicable) as refusal:
        MEASURE[name](facts([20, 21], None, manifest_fps))
    assert refusal.value.reason == "no_fps"

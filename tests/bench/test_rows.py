import math

import numpy as np
import pytest

from metric_impl.verify.bench import report
from metric_impl.verify.bench.clips import Footage
from metric_impl.verify.bench.parity import differences
from metric_impl.verify.bench.report import row_of, total
from metric_impl.verify.bench.trials import Trial
from metric_impl.verify.bench.worker import Run


def run(seconds, log_fps=3.0, memory=100, device="cpu", part=None):
    return Run(Trial({"log FPS": [log_fps]}, slice=part), device, seconds, 1.0, memory, None)


@pytest.mark.parametrize(
    ("theirs", "device", "precision", "parity"),
    [
        (3.00005, "cpu", "reference", True),
        (3.01, "cpu", "reference", False),
        (3.01, "cuda:0", "reference", True),
        (3.01, "cuda:0", "float32", False),
        (math.nan, "cuda:0", "reference", False),
    ],
)
def test_parity_uses_the_tolerance_of_the_precision(theirs, device, precision, parity):
    assert row_of("phyfps", precision, [None], run(1, device=device), run(2, theirs)).parity is parity


def test_masks_are_judged_by_the_worst_overlap():
    empty, full = np.zeros(1000, bool), np.ones(1000, bool)
    ours, theirs = ({"1 − IoU": np.packbits([empty, mask], axis=1)} for mask in (full, np.arange(1000) >= 2))
    (strict,), (reduced,) = (differences(ours, theirs, reduced) for reduced in (False, True))
    assert (strict.largest, strict.passed, strict.beyond, strict.compared) == (0.002, False, 1, 2)
    assert (reduced.largest, reduced.passed) == (0.002, True)
    assert differences(ours, theirs, reduced=True, generated=True)[0].passed is None


def test_results_of_different_shapes_fail():
    (found,) = differences({"maxima (px)": []}, {"maxima (px)": [1.0]}, reduced=False)
    assert (found.largest, found.passed) == (None, False)


def test_the_total_adds_seconds_and_takes_the_largest_memory():
    rows = [
        row_of("flow", "reference", [None], run(1, memory=300), run(8)),
        row_of("phyfps", "reference", [None], run(3, part="1 of 5 windows"), run(4, memory=200)),
    ]
    row = total(rows)
    assert (row.seconds, row.reference_seconds, row.ratio) == (4, 12, 3)
    assert (row.peak_memory_mb, row.reference_peak_memory_mb) == (300, 200)
    assert (row.scaled, row.parity, row.note) == (True, True, None)


def test_the_reference_in_bfloat16_gets_a_ratio_of_its_own():
    rows = [
        row_of("flow", "reference", [None], run(1), run(8)),
        row_of("masks", "reference", [None], run(3), run(12), run(6)),
    ]
    assert [(row.ratio, row.bfloat16_ratio) for row in (*rows, total(rows))] == [(8, None), (4, 2), (5, 3.5)]


def test_the_table_labels_slices_and_failures(capsys):
    row = row_of("phyfps", "reference", [None], run(2, part="1 of 5 windows"), run(5, log_fps=3.5))
    report.show([row], Footage(None, None, None, {"width": 320, "height": 240, "frames": 16, "instances": 1}))
    shown = capsys.readouterr().out
    for text in (
        "2.00 / 5.00*",
        "2.50",
        "generated",
        "Scaled up from slices: phyfps 1 of 5 windows",
        "FAIL: 1 of 1",
    ):
        assert text in shown

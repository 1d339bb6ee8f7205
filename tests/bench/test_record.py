"""The recorded outputs come back from the references."""

from functools import partial

import numpy as np
import pytest

from metric_impl.verify import record
from metric_impl.verify.selftest.check import RECORDED, largest_error
from tests.bench.references import FOLDER, needs_references

pytestmark = [needs_references, pytest.mark.slow]


@pytest.mark.parametrize(("network", "tolerance"), [("flow", 5e-4), ("tracks", 1e-2), ("phyfps", 2e-3)])
def test_a_new_recording_agrees_with_the_shipped_one(tmp_path, capsys, network, tolerance):
    record.record(tmp_path / "new", FOLDER, [network])
    lines = capsys.readouterr().out.splitlines()
    assert max(float(line.rpartition(" ")[2]) for line in lines) <= tolerance


def test_the_first_frames_of_masks_agree(tmp_path, sam2_tiny):
    file, values = next(record.masks(partial(record.reference_network, "masks", FOLDER, tmp_path), frames=2))
    shipped = np.load(RECORDED / file)
    for name, array in values.items():
        assert largest_error(array, shipped[name][:2]) <= 0.05, name

"""The recorded motion_magnitude values, from the file to the printed row."""

import pytest

from metric_impl.verify.selftest.check import FLOW_MEDIAN
from metric_impl.verify.selftest.flow import FOLDER, goldens

CASES = goldens()["metric"]


@pytest.mark.usefixtures("generated_weights")
@pytest.mark.parametrize("name", CASES)
def test_recorded_magnitude(cli, name):
    case = CASES[name]
    cap = f"flow.max_side={case['max_side']}"
    settings = "--set", cap, "--set", "flow.precision=float32"
    result = cli("score", str(FOLDER / case["clip"]), "--metric", "motion_magnitude", *settings, "--json")
    assert result.exit_code == 0, result.stderr
    (row,) = result.rows
    assert (row["status"], row["official"]) == ("scored", False)
    assert row["raw"] == pytest.approx(case["raw"], abs=FLOW_MEDIAN.float32)
    assert row["normalized"] == pytest.approx(case["normalized"], abs=1e-5)
    assert row["details"]["pair_medians"] == pytest.approx(case["pair_medians"], abs=FLOW_MEDIAN.float32)
    for fact in "source_size", "evaluation_size", "flow_scale":
        assert row["details"][fact] == case[fact]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metric_impl.errors import SettingsError
from metric_impl.protocol import Protocol, load_protocol, parse_assignments
from metric_impl.recipe import Recipe, WeightIdentity

OFFICIAL = load_protocol()
PHYFPS = {"physical_fps_error", "physical_fps_pct_error", "physical_fps_intra_video_cv"}
PUBLISHED = {name: WeightIdentity(name, published=True) for name in Protocol.checkpoints(OFFICIAL)}


@pytest.mark.parametrize(
    ("metric", "raw", "expected"),
    [
        ("motion_accuracy", 0, 0.52096),
        ("motion_accuracy", 3, 0.72310),
        ("motion_accuracy", -10, 0),
        ("motion_magnitude", 0, 0.23950),
        ("motion_magnitude", 12, 0.72070),
        ("motion_magnitude", 20, 1),
        ("trajan", 0.61, 0.61),
        ("physical_fps_error", 6, 0.8),
        ("physical_fps_error", 45, 0),
        ("physical_fps_pct_error", 0.25, 0.75),
        ("physical_fps_intra_video_cv", 0.12, 0.88),
    ],
)
def test_calibration(metric, raw, expected):
    assert OFFICIAL.metrics[metric].calibration.normalize(raw) == pytest.approx(expected, abs=5e-6)


@given(st.sampled_from(sorted(OFFICIAL.metrics)), st.floats(-1e9, 1e9), st.floats(0, 1e9))
def test_calibration_is_bounded_and_monotonic(metric, raw, step):
    low, high = (OFFICIAL.metrics[metric].calibration.normalize(value) for value in (raw, raw + step))
    assert 0 <= high <= low <= 1 if metric in PHYFPS else 0 <= low <= high <= 1


def test_preview_has_two_metrics_with_the_official_calibration():
    assert load_protocol("preview").metrics == {
        m: OFFICIAL.metrics[m] for m in ("motion_accuracy", "motion_magnitude")
    }


def test_nested_and_dotted_overrides_are_the_same():
    typed = parse_assignments(["flow.max_side = 960", "flow.engine=reference"])
    nested = load_protocol("official", {"flow": {"max_side": 960, "engine": "reference"}})
    assert load_protocol("official", typed) == nested
    assert nested.parameters()["flow.max_side"] == 960


@pytest.mark.parametrize("alias", ["trajan_average_jaccard", "trajectory_reconstruction_quality"])
def test_aliases_resolve_wherever_a_metric_is_named(alias):
    protocol = load_protocol(
        "official", {f"{alias}.dimension": "tracks", "metrics": [alias], "suites.a.b": [alias]}
    )
    assert protocol.select([alias]) == protocol.metrics_of("a.b") == ["trajan"]
    assert protocol.metrics["trajan"].dimension == "tracks"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"flow.maxside": 960}, "Did you mean 'flow.max_side'"),
        ({"flow.max_side": "960"}, "flow.max_side: Input should be a valid integer"),
        ({"flow.max_side": 5}, "greater than or equal to 114"),
        ({"motion_magnitude.calibration.std": 0}, "greater than 0"),
        ({"motion_magnitude.calibration.mean": float("nan")}, "finite"),
        ({"trajan.calibration.anchors": [1, 1]}, "anchors must differ"),
        ({"metrics": "trajan"}, "must be a list"),
        ({"metrics": []}, "at least one"),
        ({"flow.max_side": 960, "flow": {"max_side": 480}}, "set twice"),
    ],
)
def test_bad_overrides_name_the_cause(overrides, message):
    with pytest.raises(SettingsError, match=message):
        load_protocol("official", overrides)


@pytest.mark.parametrize(
    ("key", "value", "affected"),
    [
        ("flow.max_side", 960, {"motion_accuracy", "motion_magnitude"}),
        ("flow.precision", "float32", {"motion_accuracy", "motion_magnitude"}),
        ("masks.image_size", 512, {"motion_accuracy"}),
        ("contrast.dilation", 11, {"motion_accuracy"}),
        ("tracks.seed", 1, {"trajan"}),
        ("phyfps.stride", 2, PHYFPS),
        ("physical_fps_error.calibration.anchors", [0, 20], {"physical_fps_error"}),
        ("flow.max_side", 1920, set()),
        ("trajan.calibration.anchors", [0, 1], set()),
    ],
)
def test_a_parameter_changes_exactly_the_fingerprints_that_it_decides(key, value, affected):
    before, after = Recipe(OFFICIAL, PUBLISHED), Recipe(load_protocol("official", {key: value}), PUBLISHED)
    assert {m for m in OFFICIAL.metrics if before.fingerprints[m] != after.fingerprints[m]} == affected
    assert (after.unofficial_because("trajan") is None) == (not affected)


def test_official_needs_the_publishers_weights_for_that_metric():
    recipe = Recipe(OFFICIAL, PUBLISHED | {"chronometer": WeightIdentity("other", published=False)})
    assert {metric for metric in OFFICIAL.metrics if recipe.unofficial_because(metric)} == PHYFPS
    assert (
        recipe.fingerprints["physical_fps_error"]
        != Recipe(OFFICIAL, PUBLISHED).fingerprints["physical_fps_error"]
    )


def test_a_file_named_official_is_judged_by_its_values(tmp_path):
    (tmp_path / "official.toml").write_text('extends = "official"\nmetrics = ["trajan"]\n')
    assert (
        "modified: metrics"
        in Recipe(load_protocol(str(tmp_path / "official.toml")), PUBLISHED).unofficial_because()
    )


def test_fair_scores_upstreams_suites_of_moving_videos_and_no_others():
    fair = load_protocol("fair")
    assert fair.metrics_of("video_dynamic") == fair.metrics_of("experimental") == list(fair.metrics)
    assert fair.metrics_of("image_static") == []

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from metric_impl.errors import Failed
from metric_impl.inputs.geometry import named_geometry, parse_geometry, placed_geometry
from metric_impl.inputs.mask_source import PER_MODEL_TYPES

SOURCE, OUTPUT = (1001, 601), (832, 480)
WHOLE, FRAME = (0, 0, *SOURCE), (0, 0, *OUTPUT)
sizes = st.tuples(st.integers(40, 200), st.integers(40, 200))


def upstream(kind, **fields):
    return {"type": kind, "source_size": [*SOURCE], "output_size": [*OUTPUT], "evidence": "log"} | fields


# 601 × 832/1001 = 499.53, and 1001 × 480/832 = 577.5.
@pytest.mark.parametrize(
    ("kind", "source", "source_box", "resize", "crop"),
    [
        ("resize", SOURCE, WHOLE, OUTPUT, FRAME),
        ("resize_center_crop", SOURCE, WHOLE, (832, 500), (0, 10, 832, 490)),
        ("resize_center_crop", (832, 483), (0, 0, 832, 483), (832, 483), (0, 2, 832, 482)),
        ("resize_center_crop", (832, 485), (0, 0, 832, 485), (832, 485), (0, 2, 832, 482)),
        ("resize_center_crop_floor", (832, 483), (0, 0, 832, 483), (832, 483), (0, 1, 832, 481)),
        ("resize_center_crop_floor", (1000, 580), (0, 0, 1000, 580), (832, 483), (0, 1, 832, 481)),
        ("resize_center_crop_ceil", (1000, 604), (0, 0, 1000, 604), (832, 503), (0, 12, 832, 492)),
        ("resize_center_crop_ceil", (1000, 600), (0, 0, 1000, 600), (832, 500), (0, 10, 832, 490)),
        ("ceil_floor", (1000, 600), (0, 0, 1000, 600), (832, 500), (0, 10, 832, 490)),
        ("resize_center_crop_ceil_floor", (1000, 604), (0, 0, 1000, 604), (832, 503), (0, 11, 832, 491)),
        ("even_trim_ceil_floor", SOURCE, (0, 0, 1000, 600), (832, 500), (0, 10, 832, 490)),
        ("resize_center_crop_trunc_floor", SOURCE, WHOLE, (832, 499), (0, 9, 832, 489)),
        ("resize_center_crop_trunc_floor", (2001, 601), (0, 0, 2001, 601), (1598, 480), (383, 0, 1215, 480)),
        ("pil_fit", SOURCE, (0, 11.75, 1001, 589.25), OUTPUT, FRAME),
        ("source_crop_resize", SOURCE, (0, 12, 1001, 589), OUTPUT, FRAME),
        ("source_crop_resize", (1001, 602), (0, 12, 1001, 590), OUTPUT, FRAME),
        ("source_crop_resize", (2001, 601), (480, 0, 1521, 601), OUTPUT, FRAME),
        ("source_crop_th_tw_resize", (1001, 602), (0, 12, 1001, 589), OUTPUT, FRAME),
        ("letterbox", SOURCE, WHOLE, (799, 480), (-16, 0, 816, 480)),
    ],
)
def test_each_type_follows_its_arithmetic(kind, source, source_box, resize, crop):
    geometry = parse_geometry({"type": kind}, source, OUTPUT)
    assert (geometry.source_box, geometry.resize, geometry.crop) == (pytest.approx(source_box), resize, crop)


def test_th_tw_takes_its_ratio_from_blocks_of_32():
    assert named_geometry("source_crop_th_tw_resize", (1000, 1000), (1280, 720)).source_box == (
        0,
        225,
        1000,
        775,
    )


@given(sizes, sizes)
def test_pil_fit_equals_pillow(source, output):
    mask = Image.fromarray(np.random.default_rng(0).random(source[::-1]) > 0.5)
    expected = ImageOps.fit(mask, output, Image.Resampling.NEAREST)
    np.testing.assert_array_equal(named_geometry("pil_fit", source, output).apply(mask, output), expected)


@given(st.sampled_from(PER_MODEL_TYPES), sizes, sizes, sizes)
def test_only_a_letterbox_leaves_part_of_the_frame_uncovered(kind, source, output, frame):
    mask = np.asarray(named_geometry(kind, source, output).apply(Image.new("1", source, 1), frame))
    assert mask.shape == frame[::-1]
    assert mask.any() if kind == "letterbox" else mask.all()


@given(sizes, sizes, st.sampled_from(["letterbox", "ceil_floor", "resize"]))
def test_a_record_can_be_declared_again(source, output, kind):
    geometry = named_geometry(kind, source, output)
    explicit = placed_geometry(geometry.placement(), source, output)
    assert (explicit.resize, explicit.crop) == (geometry.resize, geometry.crop)
    assert parse_geometry(explicit.to_json() | {"evidence": "copied"}, source, output) == explicit


@pytest.mark.parametrize("kind", ["ffmpeg_runtime_crop", "ffmpeg_yuv420p_scale_crop"])
@pytest.mark.parametrize(
    "fields",
    [
        {"resize": [834, 502], "crop": [2, 10, 834, 490], "layout": {"resize": [900, 900]}},
        {"layout": {"resize": [834, 502], "crop": [2, 10, 834, 490]}, "evidence": {"resize": [900, 900]}},
        {"evidence": {"resized_size": [834, 502], "crop_box": [2, 10, 834, 490]}},
    ],
)
def test_recorded_values_are_sought_in_order(kind, fields):
    geometry = parse_geometry(upstream(kind, **fields), SOURCE, (416, 240))
    assert (geometry.resize, geometry.crop) == ((834, 502), (2, 10, 834, 490))


def test_recorded_values_that_equal_the_arithmetic_pass():
    trimmed = upstream("even_trim_ceil_floor", even_trim_size=[1000, 600], even_trim_box=[0, 0, 1000, 600])
    assert parse_geometry(trimmed | {"resize": [832, 500]}, SOURCE, OUTPUT).resize == (832, 500)
    cropped = upstream("source_crop_resize", crop=[0, 12, 1001, 589], resize=[832, 480])
    assert parse_geometry(cropped, SOURCE, OUTPUT).resize == OUTPUT


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({}, "type None"),
        (upstream("stretch"), "type 'stretch'"),
        (upstream(["resize"]), "is none of"),
        (upstream("resize", evidence=""), "non-empty evidence"),
        (upstream("resize", exif_orientation=6), "exif_orientation"),
        (upstream("resize", source_size=[601, 1001]), "the input image is"),
        (upstream("resize", output_size=[832, 0]), "positive"),
        (upstream("resize", output_size=[832.5, 480]), "whole numbers"),
        (upstream("resize", output_size=[True, True]), "whole numbers"),
        (upstream("resize", output_size="832x480"), "whole numbers"),
        (upstream("resize", output_size=[10**6, 10**6]), "the limit"),
        (upstream("ffmpeg_runtime_crop"), "resize must be"),
        (upstream("ffmpeg_runtime_crop", resize=[834, 502], crop=[4, 0, 836, 480]), "outside"),
        (upstream("ffmpeg_runtime_crop", resize=[834, 502], crop=[0, 0, 830, 480]), "output's size"),
        (upstream("explicit", resize=[834, 502], crop=[900, 0, 1732, 480]), "outside"),
        (upstream("even_trim_ceil_floor", layout={"even_trim_size": [1001, 601]}), "even_trim_size"),
        (upstream("source_crop_resize", evidence={"crop_box": [0, 11, 1001, 588]}), "records crop"),
        (upstream("source_crop_th_tw_resize", output_size=[16, 480]), "more than 16"),
    ],
)
def test_a_wrong_declaration_names_the_cause(declared, cause):
    with pytest.raises(Failed, match=cause):
        parse_geometry(declared, SOURCE, OUTPUT)

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from metric_impl.errors import Failed, NotApplicable, Unscored
from metric_impl.inputs.encode import write_h264
from metric_impl.inputs.images import read_mask, read_rgb
from metric_impl.inputs.limits import MAX_INSTANCES
from metric_impl.inputs.mask_source import MaskSource
from metric_impl.inputs.masks import load_prompts
from metric_impl.inputs.read_as import Misread
from metric_impl.inputs.video import open_video
from tests.inputs.scenes import degrade, place, scene

NEAREST = Image.Resampling.NEAREST
SOURCE, FRAME = (501, 401), (416, 240)
IMAGE = scene(1, SOURCE)
BOXES = {
    "resize": (0, 0, 416, 240),
    "resize_center_crop": (0, -46, 416, 287),
    "letterbox": (58, 0, 358, 240),
    "off-centre": (-97, -31, 474, 426),
    "four pixels off centre": (0, -42, 416, 291),
    "padded on one side": (0, 0, 300, 240),
    "padded on all sides": (40, 22, 290, 222),
}
META = {"relative_image_path": "stylized/images/rigid/007.jpg", "num_saved_masks": 1, "saved_masks": [{}]}
DELETED = META | {"num_saved_masks": 0, "saved_masks": [], "last_manual_deletion": {"at": "noon"}}


def shape(box=(170, 120, 330, 260), size=SOURCE):
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).ellipse(box, 255)
    return mask


def save(image, path, orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    image.save(path, **options)
    return path


def farthest_miss(mask, expected):
    """The Hausdorff distance, in pixels."""
    expected = np.asarray(expected) > 0
    away = [cv2.distanceTransform(np.uint8(~each), cv2.DIST_L2, 0) for each in (mask, expected)]
    return max(away[0][expected].max(), away[1][mask].max())


@pytest.fixture
def film(tmp_path):
    def write(frame):
        write_h264(tmp_path / "clip.mp4", [degrade(frame)] * 2, 8, crf=26)
        return open_video(tmp_path / "clip.mp4")

    return write


@pytest.fixture
def cropped(film):
    return film(place(IMAGE, BOXES["resize_center_crop"], FRAME))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "meta.json").write_text(json.dumps(META), encoding="utf-8-sig")
    return MaskSource(
        files=(save(shape(), tmp_path / "000.png"),),
        meta=tmp_path / "meta.json",
        input_path=save(IMAGE, tmp_path / "input.png"),
        relative_path="dynamic/stylized/images/rigid/007.jpg",
        declared_count=1,
        has_mask=True,
    )


def refusal(source, video):
    with pytest.raises(Unscored) as caught:
        load_prompts(source, video)
    return type(caught.value), caught.value.reason


@pytest.mark.parametrize("name", BOXES)
@pytest.mark.parametrize("shapes", [60, 10])
def test_an_estimated_mask_lands_within_two_pixels(source, film, name, shapes):
    image = scene(1, SOURCE, shapes)
    image.save(source.input_path)
    prompts = load_prompts(source, film(place(image, BOXES[name], FRAME)))
    assert farthest_miss(prompts.masks[0], place(shape(), BOXES[name], FRAME, NEAREST)) <= 2
    record = json.loads(json.dumps(prompts.alignment))
    assert record["type"] == (name if name in list(BOXES)[:3] else "explicit")
    assert (record["origin"], record["verified"]) == ("estimated", True)


def test_two_pixels_also_hold_for_a_large_frame(source, film):
    box, size = (-311, -402, 2140, 1560), (1920, 1080)
    prompts = load_prompts(source, film(place(IMAGE, box, size)))
    assert farthest_miss(prompts.masks[0], place(shape(), box, size, NEAREST)) <= 2


def test_a_redrawn_frame_keeps_the_usual_geometry(source, film):
    frame = np.array(place(IMAGE, BOXES["resize_center_crop"], FRAME))
    wobble = cv2.resize(np.random.default_rng(0).normal(0, 1.5, (12, 20, 2)), FRAME)
    redrawn = cv2.remap(frame, np.float32(np.stack(np.indices(FRAME[::-1])[::-1], -1) + wobble), None, 1)
    redrawn[:, :80] = np.array(scene(2, FRAME))[:, :80]
    record = load_prompts(source, film(Image.fromarray(redrawn))).alignment
    assert record["type"] == "resize_center_crop"
    assert record["evidence"]["detail_correlation"] < 0.85


@pytest.mark.parametrize("shapes", [3, 8, 60])
@pytest.mark.parametrize("name", list(BOXES)[:4])
def test_another_scene_with_the_same_horizon_is_refused(source, film, name, shapes):
    for seed in range(3):
        scene(seed, SOURCE, shapes).save(source.input_path)
        video = film(place(scene(seed + 1000, SOURCE, shapes), BOXES[name], FRAME))
        assert refusal(source, video) == (Misread, "unverified_correspondence")


def test_a_crop_that_shows_only_a_scrap_is_not_guessed(source, film):
    image = shape((-20, 190, 70, 220)).convert("RGB")
    image.save(source.input_path)
    video = film(place(image, (-62, -31, 509, 426), FRAME))
    assert refusal(source, video) == (Misread, "unverified_correspondence")


def test_shared_black_bars_are_no_match(source, film):
    place(IMAGE, (0, 80, 501, 321), SOURCE).save(source.input_path)
    video = film(place(scene(2), (0, 48, 416, 192), FRAME))
    assert refusal(source, video) == (Misread, "unverified_correspondence")


@pytest.mark.parametrize("frame", [Image.new("RGB", FRAME), IMAGE.resize((2, 2)), IMAGE.resize((600, 4))])
def test_a_frame_with_nothing_to_match_is_refused(source, film, frame):
    assert refusal(source, film(frame)) == (Misread, "unverified_correspondence")


def test_a_declaration_is_applied_exactly_and_verified(source, cropped):
    prompts = load_prompts(replace(source, geometry={"type": "resize_center_crop"}), cropped)
    np.testing.assert_array_equal(prompts.masks[0], np.array(shape().resize((416, 333), NEAREST))[46:286] > 0)
    assert (prompts.alignment["origin"], prompts.alignment["verified"]) == ("declared", True)


def test_a_declaration_that_the_frame_contradicts_fails(source, cropped, film):
    stretched = replace(source, geometry={"type": "resize"})
    assert refusal(stretched, cropped) == (Failed, "geometry_mismatch")
    assert refusal(stretched, film(scene(2, FRAME))) == (Misread, "unverified_correspondence")


def test_verification_can_be_switched_off_only_for_a_declaration(source, film):
    video, trusting = film(scene(2, FRAME)), replace(source, verify=False)
    declared = {"type": "resize", "source_size": [*SOURCE], "output_size": [832, 480], "evidence": "run log"}
    prompts = load_prompts(replace(trusting, geometry=declared), video)
    assert farthest_miss(prompts.masks[0], shape().resize(FRAME, NEAREST)) <= 1
    assert (prompts.alignment["verified"], prompts.alignment["declared_evidence"]) == (False, "run log")
    assert refusal(trusting, video) == (Misread, "unverified_correspondence")


def test_the_input_may_be_a_video(source, cropped):
    shape(size=FRAME).save(source.files[0])
    prompts = load_prompts(replace(source, input_path=cropped.path), cropped)
    np.testing.assert_array_equal(prompts.masks[0], np.array(shape(size=FRAME)) > 0)


def test_without_an_input_a_mask_needs_the_frame_size(source, cropped):
    assert refusal(MaskSource(source.files), cropped) == (Failed, "mask_mismatch")
    shape(size=FRAME).save(source.files[0])
    prompts = load_prompts(MaskSource(source.files), cropped)
    np.testing.assert_array_equal(prompts.masks[0], np.array(shape(size=FRAME)) > 0)


@pytest.mark.parametrize("mask_view", ["upright", "stored"])
@pytest.mark.parametrize("generator_view", ["upright", "stored"])
@pytest.mark.parametrize("orientation", [5, 6, 8])
def test_an_exif_rotated_input(source, film, tmp_path, orientation, generator_view, mask_view):
    def views(image):
        path = save(image, tmp_path / "view.png", orientation)
        return {"stored": image, "upright": ImageOps.exif_transpose(Image.open(path))}

    mask = shape((40, 60, 200, 160))
    views(mask)[mask_view].save(source.files[0], exif=b"")
    source = replace(source, input_path=save(IMAGE, tmp_path / "input.jpg", orientation))
    prompts = load_prompts(source, film(views(IMAGE)[generator_view].resize(FRAME)))
    assert prompts.alignment["input_view"] == generator_view
    assert farthest_miss(prompts.masks[0], views(mask)[generator_view].resize(FRAME, NEAREST)) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_images_are_turned_as_pillow_turns_them(tmp_path, orientation, name):
    expected = ImageOps.exif_transpose(Image.open(save(scene(0, (40, 30)), tmp_path / "b.png", orientation)))
    np.testing.assert_array_equal(read_rgb(save(scene(0, (40, 30)), tmp_path / name, orientation)), expected)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    path = save(Image.fromarray(np.full((4, 4), 0x4000, np.uint16)), tmp_path / "a.png")
    assert read_rgb(path).tolist() == [[[64] * 3] * 4] * 4


def coloured(inside, outside):
    return lambda mask: Image.fromarray(np.uint8(np.where(mask[..., None], inside, outside)))


def paletted(palette, transparency=None):
    def make(mask):
        image = Image.fromarray(np.uint8(mask))
        image.putpalette(palette)
        image.info = {} if transparency is None else {"transparency": transparency}
        return image

    return make


MASK_FORMS = {
    "one bit": Image.fromarray,
    "0 and 1": lambda mask: Image.fromarray(np.uint8(mask)),
    "16 bit": lambda mask: Image.fromarray(np.uint16(mask) * 256),
    "dark blue": coloured((0, 0, 1), (0, 0, 0)),
    "opaque RGBA": coloured((255, 255, 255, 255), (0, 0, 0, 255)),
    "white in alpha": coloured((255, 255, 255, 255), (255, 255, 255, 0)),
    "black in alpha": coloured((0, 0, 0, 255), (0, 0, 0, 0)),
    "grey in alpha": coloured((90, 128), (90, 0)),
    "label palette": paletted([0, 0, 0, 128, 0, 0]),
    "palette without black": paletted([68, 1, 84, 253, 231, 37]),
    "palette with transparency": paletted([255, 255, 255, 0, 0, 0], 0),
    "palette with white first": lambda mask: paletted([255, 255, 255, 0, 0, 0])(~mask),
}


@pytest.mark.parametrize("form", MASK_FORMS)
def test_mask_forms(tmp_path, form):
    expected = np.array(shape()) > 0
    np.testing.assert_array_equal(read_mask(save(MASK_FORMS[form](expected), tmp_path / "a.png")), expected)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_ringing_is_not_foreground(tmp_path, mode):
    path, expected = save(shape().convert(mode), tmp_path / "a.jpg", quality=75), np.array(shape()) > 0
    assert np.array(Image.open(path))[~expected].any()
    np.testing.assert_array_equal(read_mask(path), expected)


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        (Image.new("L", SOURCE), (Failed, "empty_mask")),
        (shape(size=(500, 400)), (Failed, "mask_mismatch")),
        (shape((200, 0, 300, 40)), (NotApplicable, "conditioning_crop_has_no_foreground")),
        (shape((-900, 20, 1400, 380)), (NotApplicable, "conditioning_crop_has_no_background")),
    ],
)
def test_masks_that_give_no_contrast(source, cropped, mask, expected):
    mask.save(source.files[0])
    assert refusal(source, cropped) == expected


def test_an_instance_that_is_cropped_away_is_dropped(source, cropped, tmp_path):
    files = (save(shape((200, 0, 300, 40)), tmp_path / "top.png"), *source.files)
    prompts = load_prompts(MaskSource(files, input_path=source.input_path), cropped)
    assert (len(prompts.masks), prompts.alignment["dropped_instances"]) == (1, ["top.png"])


NONE = {"files": (), "declared_count": 0, "has_mask": False}


@pytest.mark.parametrize(
    ("fields", "meta", "expected"),
    [
        (NONE, DELETED, (NotApplicable, "masks_manually_deleted")),
        (
            NONE,
            DELETED | {"last_manual_deletion": None, "manual_deletions": [1]},
            (NotApplicable, "masks_manually_deleted"),
        ),
        (NONE, DELETED | {"last_manual_deletion": {}}, (Failed, "missing_masks")),
        (NONE | {"meta": None}, DELETED, (Failed, "missing_masks")),
        (NONE | {"has_mask": True}, DELETED, (Failed, "mask_mismatch")),
        (NONE | {"declared_count": 1}, DELETED, (Failed, "mask_mismatch")),
        (NONE, DELETED | {"saved_masks": [{}]}, (Failed, "mask_mismatch")),
        (NONE, DELETED | {"relative_image_path": "other.jpg"}, (Failed, "mask_mismatch")),
        ({"declared_count": 2}, META, (Failed, "mask_mismatch")),
        ({"has_mask": False}, META, (Failed, "mask_mismatch")),
        ({}, META | {"num_saved_masks": 2}, (Failed, "mask_mismatch")),
        ({}, META | {"saved_masks": None}, (Failed, "mask_mismatch")),
        ({}, META | {"relative_image_path": None}, (Failed, "mask_mismatch")),
        ({"relative_path": "/a.jpg"}, META | {"relative_image_path": "/a.jpg"}, (Failed, "mask_mismatch")),
        (
            {"relative_path": "../a.jpg"},
            META | {"relative_image_path": "../a.jpg"},
            (Failed, "mask_mismatch"),
        ),
        ({}, [], (Failed, "invalid_mask_meta")),
    ],
)
def test_records_must_agree_with_the_files(source, cropped, fields, meta, expected):
    source.meta.write_text(json.dumps(meta))
    assert refusal(replace(source, **fields), cropped) == expected


@pytest.mark.parametrize(
    ("name", "reason"),
    [("000.png", "unreadable_mask"), ("input.png", "unreadable_input"), ("meta.json", "invalid_mask_meta")],
)
@pytest.mark.parametrize("kept", [None, 0, 3, 60])
def test_a_missing_or_cut_file_is_blamed_by_name(source, cropped, tmp_path, name, reason, kept):
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    if kept is not None:
        (tmp_path / name).write_bytes(content[:kept])
    with pytest.raises(Failed, match=name) as caught:
        load_prompts(source, cropped)
    assert caught.value.reason == reason


def test_too_many_instances_are_refused(source, cropped):
    assert refusal(MaskSource(source.files * (MAX_INSTANCES + 1)), cropped) == (Failed, "limit_exceeded")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9000, 10000, 14000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray(save(Image.new("L", (8, 8)), tmp_path / "a.bmp").read_bytes())
    content[18:26] = side.to_bytes(4, "little") * 2
    (tmp_path / "a.bmp").write_bytes(content)
    with pytest.raises(Failed, match="80,000,000 pixels"):
        read_rgb(tmp_path / "a.bmp")

"""Draws every picture with its masks, since only a look tells a right mask from a wrong one."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from metric_impl.errors import Unscored, printable
from metric_impl.files import fingerprint, replacing
from worldatlas_assets.catalog.masks import Origin
from worldatlas_assets.masking.canvas import COLOURS, Canvas, Instance

TILE = 300
CAPTION = 42
GAP = 10
COLUMNS = 6
TILES_A_SHEET = 48
GROUND = "#16181d"


def write_sheets(canvases: Sequence[Canvas], folder: Path) -> list[Path]:
    """Only those that have changed are drawn again."""
    paths = (folder / f"contact_sheet{f'_{number}' * (number > 1)}.jpg" for number in count(1))
    written = []
    for start, path in zip(range(0, len(canvases), TILES_A_SHEET), paths, strict=False):
        page = canvases[start : start + TILES_A_SHEET]
        content = fingerprint([(canvas.title, _state(canvas)) for canvas in page]).encode()
        if _content(path) != content:
            with replacing(path) as temporary:
                _sheet(page).save(temporary, "JPEG", quality=90, comment=content)
        written.append(path)
    while _content(surplus := next(paths)):
        surplus.unlink()
    return written


def _state(canvas: Canvas) -> object:
    try:
        return canvas.state(), canvas.held().origin, canvas.case.subject
    except (Unscored, OSError) as error:
        return str(error)


def _content(path: Path) -> object:
    with suppress(OSError), Image.open(path) as sheet:
        return sheet.info.get("comment")
    return None


def _sheet(page: Sequence[Canvas]) -> Image.Image:
    columns, width, height = min(len(page), COLUMNS), TILE + GAP, TILE + CAPTION + GAP
    sheet = Image.new("RGB", (GAP + columns * width, GAP + -(-len(page) // columns) * height), GROUND)
    for index, canvas in enumerate(page):
        sheet.paste(_tile(canvas), (GAP + index % columns * width, GAP + index // columns * height))
    return sheet


def _tile(canvas: Canvas) -> Image.Image:
    tile, instances = Image.new("RGB", (TILE, TILE + CAPTION), GROUND), []
    try:
        instances = canvas.instances()
        tile.paste(
            ImageOps.pad(_overlay(Image.fromarray(canvas.picture()), instances), (TILE, TILE), color=GROUND)
        )
        note = _note(canvas, instances)
    except Unscored, OSError:
        note = "cannot be read"
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(14)
    draw.text((0, TILE + 4), printable(canvas.title), "white", font)
    draw.text((0, TILE + 22), note, "#a9b0bd" if instances else COLOURS[0], font)
    return tile


def _overlay(picture: Image.Image, instances: list[Instance]) -> Image.Image:
    small = ImageOps.contain(picture, (TILE, TILE))
    for index, instance in enumerate(instances):
        mask = Image.fromarray(instance.mask).convert("L").resize(small.size, Image.Resampling.BOX)
        outline = ImageChops.subtract(mask.filter(ImageFilter.MaxFilter(5)), mask)
        small.paste(COLOURS[index % len(COLOURS)], mask=mask.point(lambda level: level * 2 // 5))
        small.paste(COLOURS[index % len(COLOURS)], mask=outline)
    return small


def _note(canvas: Canvas, instances: list[Instance]) -> str:
    if (origin := canvas.held().origin) == Origin.NOBODY:
        return "no masks"
    if origin != Origin.NETWORKS:
        return f"{len(instances)} masks, {origin}"
    records = (each.made_from for each in instances)
    notes = [f"{r['phrase']} {r['score']:.2f}" if "phrase" in r else next(iter(r)) for r in records]
    return ", ".join(notes) or "not found"

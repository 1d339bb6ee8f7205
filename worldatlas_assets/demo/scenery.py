"""The still backdrops, painted from back to front."""

import numpy as np
from numpy.random import Generator

from worldatlas_assets.demo.canvas import BOTTOM, LEFT, RIGHT, TOP, Canvas, Points, box, ellipse, rounded


def valley(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, 200), "#4a6fb5 #86a8dc #f3c5c0 #ffe0b0")
    _sun(canvas, 385, 122, 17, "#fff6dc", "#ffe9b8")
    for x, y, size in ((52, 44, 1.0), (262, 26, 0.7), (425, 52, 0.9), (300, 84, 0.5), (20, 100, 0.5)):
        _cloud(canvas.at(x, y, size), rng, "#ffffff #f6d3cf")
    _ridge(canvas, rng, 140, 26, "#a99cc9 #f3d0c4 #f3d0c4")
    _ridge(canvas, rng, 166, 22, "#7a80b8 #d5b8c8 #d5b8c8")
    _forest(canvas, rng, _ridge(canvas, rng, 200, 14, "#4f6aa0 #9b9fc2 #9b9fc2"), 110, 9, "#4f6aa0")
    _forest(canvas, rng, _ridge(canvas, rng, 230, 12, "#2e4d7b #55739c"), 70, 17, "#2e4d7b")
    _forest(canvas, rng, _ridge(canvas, rng, 264, 9, "#172f4f"), 30, 32, "#172f4f")


def bay(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, 160), "#3b2f74 #8a4a94 #f0808a #ffd08a")
    _sun(canvas, 300, 134, 24, "#fff4cf #ffd98e", "#ffd9a0")
    for x, y, size in ((90, 36, 1.1), (370, 44, 0.9), (215, 72, 0.7), (30, 98, 0.6), (455, 20, 0.6)):
        _cloud(canvas.at(x, y, size), rng, "#c873a6 #ffb596")
    _ridge(canvas, rng, 152, 12, "#b0628f #e08f96")
    canvas.fill(box(LEFT, 160, RIGHT, BOTTOM), "#f2a08c #6b5a9e #2b3a78 #1a2755")
    for depth in np.sort(rng.random(520)) ** 1.4:
        along, length = rng.uniform(LEFT, RIGHT), (3 + 13 * depth) * rng.uniform(0.6, 1.4)
        colour = str(rng.choice(["#ffc2a6", "#8fa4e0", "#1d2a60"]))
        canvas.fill(ellipse(along, 162 + 150 * depth, length, 0.3 + 0.8 * depth), colour, 0.4)
    for depth in rng.random(70) ** 1.5:
        glint = ellipse(300 + rng.normal(0, 9 + 20 * depth), 162 + 90 * depth, rng.uniform(4, 13), 0.6)
        canvas.fill(glint, "#ffe9b5", 0.85 - 0.5 * depth)
    cliff = [(385, 171), (385, 171), (404, 158), (414, 136), (452, 134), (540, 116), (560, 174), (560, 174)]
    canvas.fill(rounded(cliff), "#4a3170 #282458")
    tower = canvas.at(440, 137)
    tower.fill([(-8, 0), (-5, -44), (5, -44), (8, 0)], "#fff0e6 #d9b5c9")
    for y in (-34, -16):
        half = 8 + y * 3 / 44
        tower.fill([(-half, y), (half, y), (half + 0.5, y + 8), (-half - 0.5, y + 8)], "#d2456b")
    tower.glow(0, -49, 16, "#fff0b8", 0.7)
    tower.fill(box(-4, -52, 4, -44), "#fff7d1")
    tower.fill(box(-7, -45, 7, -43), "#33265e")
    tower.fill([(-7, -52), (0, -60), (7, -52)], "#33265e")


def reef(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, BOTTOM), "#7fe3dc #1fa3bd #12629a #0c3569")
    for x in rng.uniform(60, 520, 9):
        canvas.fill([(x, TOP), (x + 16, TOP), (x - 60, BOTTOM), (x - 110, BOTTOM)], "#e0fff6", 0.055)
    for x, y in rng.normal((385, 72), (44, 17), (34, 2)):
        minnow = [(-5, 0), (-2, -2), (3, -0.5), (6, -2.5), (6, 2.5), (3, 0.5), (-2, 2)]
        canvas.at(x, y, rng.uniform(0.7, 1.1), rng.normal(8, 6)).fill(minnow, "#11699a", 0.8)
    for x, y, size in rng.uniform((LEFT, TOP, 0.5), (RIGHT, 230, 2.2), (230, 3)):
        canvas.fill(ellipse(x, y, size), "#e6fffb", 0.3)
    _kelp(canvas, rng, _ridge(canvas, rng, 205, 20, "#146b9c #0f4a80"), 26, 85, "#1a8aa6 #14679a")
    _kelp(canvas, rng, _ridge(canvas, rng, 238, 12, "#0d4276 #0a2c5a"), 16, 70, "#3cc9a0 #0e5a78")
    for x in np.linspace(-20, 500, 11) + rng.normal(0, 12, 11):
        colour = str(rng.choice(["#ff7f9c", "#ffb46b", "#b98cf2"]))
        _coral(canvas.at(x, 268, rng.uniform(0.7, 1.25)), rng, colour, depth=4)
    _ridge(canvas, rng, 263, 6, "#0a2248")


def desert(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, 190), "#1f8aa8 #63c0c6 #c9ead6 #fff0c9")
    _sun(canvas, 92, 58, 16, "#fffdf0", "#fff8d6")
    for x, y, size in ((205, 42, 0.9), (400, 30, 1.1), (15, 92, 0.6), (290, 88, 0.5)):
        _cloud(canvas.at(x, y, size), rng, "#ffffff #dcf0e6")
    _ridge(canvas, rng, 160, 12, "#e3b5a4 #f7d9b8")
    for x, half, height in ((30, 34, 58), (215, 15, 52), (375, 48, 92), (462, 9, 70)):
        _mesa(canvas.at(x, 184), rng, half, height)
    _ridge(canvas, rng, 182, 4, "#f0b072 #dd8450 #b85a3c")
    for x, depth in rng.uniform((LEFT, 0), (RIGHT, 1), (260, 2)):
        stone = ellipse(x, 188 + 125 * depth, 1 + 3 * depth, 0.5 + 1.2 * depth)
        canvas.fill(stone, str(rng.choice(["#a8543a", "#ffd9a0", "#8a7d45"])), 0.6)
    canvas.fill(box(LEFT, 208, RIGHT, 237), "#6b5560 #4d3f52")
    for x in range(LEFT, RIGHT, 36):
        canvas.fill(box(x, 228, x + 17, 229.5), "#ffe2a1")
    for x, y, size in ((58, 203, 0.75), (300, 198, 0.5), (432, 266, 1.45), (20, 270, 1.0)):
        cactus = canvas.at(x, y, size)
        cactus.fill(rounded(box(-4.5, -48, 4.5, 0).repeat(2, 0)), "#4f9a6c #245c4a")
        for side, top in ((1, -38), (-1, -31)):
            arm = [(0, 22), (16, 22), (16, 0), (16, -2), (9, -2), (10, 16), (0, 15)]
            cactus.fill(rounded(arm) * (side, 1) + (0, top), "#4a9468 #357a59")


def meadow(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, 170), "#4b9be0 #9fd4f2 #f3f8e2")
    for x, y, size in ((70, 40, 1.2), (250, 24, 0.7), (410, 56, 1.3), (190, 82, 0.6)):
        _cloud(canvas.at(x, y, size), rng, "#ffffff #d9ebf7")
    _ridge(canvas, rng, 118, 22, "#8db6d4 #d5e9e0 #d5e9e0")
    _forest(canvas, rng, _ridge(canvas, rng, 148, 9, "#6aa891 #b9d9a0 #b9d9a0"), 90, 12, "#5c9c88")
    _ridge(canvas, rng, 172, 8, "#b5d46a #63a653 #2c7048")
    for depth in np.sort(rng.random(330)):
        plant = canvas.at(rng.uniform(LEFT, RIGHT), 186 + 125 * depth, 0.3 + 1.2 * depth, rng.normal(0, 9))
        plant.stroke([(0, 0), (1, -8), (0, -16)], [1.6, 1.1, 0.5], "#3f8a48")
        if rng.random() < 0.55:
            angles = np.linspace(0, 2 * np.pi, 60)
            petals = (3 + 2 * np.abs(np.sin(3 * angles))) * [np.cos(angles), np.sin(angles)]
            plant.fill(petals.T - (0, 16), str(rng.choice(["#ffffff", "#ffffff", "#ff8fa8", "#ffe27a"])))
            plant.fill(ellipse(0, -16, 1.5), "#e8962e")


def tundra(canvas: Canvas, rng: Generator) -> None:
    canvas.fill(box(LEFT, TOP, RIGHT, 220), "#070b26 #111d4a #1f4a72")
    for x, y, size in rng.uniform((LEFT, TOP, 0.1), (RIGHT, 190, 1), (380, 3)):
        canvas.fill(ellipse(x, y, 0.2 + size**3), "#ffffff", 0.3 + 0.6 * size)
    _ridge(canvas, rng, 190, 24, "#a9cfe0 #36618c #1f3d68")
    _forest(canvas, rng, _ridge(canvas, rng, 222, 8, "#1b3a61"), 120, 14, "#132c4e")
    _forest(canvas, rng, _ridge(canvas, rng, 246, 5, "#9dc0dc #4f74a6"), 16, 40, "#0b1c38")
    cabin = canvas.at(318, 254)
    cabin.fill([(-19, 0), (-19, -17), (0, -31), (19, -17), (19, 0)], "#6b3140 #43243a")
    cabin.stroke([(-24, -14), (0, -32), (24, -14)], 4, "#e4f1fa")
    cabin.glow(0, -9, 22, "#ffc46b", 0.45)
    for x in (-12, 4):
        cabin.fill(box(x, -15, x + 8, -7), "#ffe39c")


def _sun(canvas: Canvas, x: float, y: float, radius: float, colours: str, halo: str) -> None:
    canvas.glow(x, y, 4 * radius, halo, 0.7)
    canvas.fill(ellipse(x, y, radius), colours)


def _cloud(canvas: Canvas, rng: Generator, colours: str) -> None:
    xs = np.linspace(-46, 46, 140)
    centres = np.linspace(-38, 38, 7)
    radii = 8 + (38 - np.abs(centres)) * rng.uniform(0.12, 0.36, 7)
    tops = np.sqrt(np.maximum(radii**2 - (xs[:, None] - centres) ** 2, 0)).max(1)
    canvas.fill(np.column_stack([xs, -0.85 * tops]), colours, 0.85)


def _ridge(canvas: Canvas, rng: Generator, level: float, height: float, colours: str) -> Points:
    """Fills the land below a fractal skyline, which it returns."""
    xs = np.linspace(LEFT, RIGHT, 300)
    octaves = [np.interp(xs, np.linspace(LEFT, RIGHT, n), rng.uniform(-7, 7, n) / n) for n in (7, 15, 37, 90)]
    skyline = np.column_stack([xs, level + height * np.sum(octaves, 0)])
    canvas.fill(np.vstack([skyline, [(RIGHT, BOTTOM), (LEFT, BOTTOM)]]), colours)
    return skyline


def _forest(canvas: Canvas, rng: Generator, skyline: Points, count: int, height: float, colour: str) -> None:
    half = np.array(
        [(0, -1), (0.13, -0.68), (0.06, -0.7), (0.2, -0.38), (0.1, -0.41), (0.28, -0.06), (0, 0.1)]
    )
    pine = np.vstack([half, half[::-1] * (-1, 1)])
    for x, y in rng.choice(skyline, count):
        canvas.at(x, y + 1, height * rng.uniform(0.6, 1.2)).fill(pine, colour)


def _kelp(canvas: Canvas, rng: Generator, ground: Points, count: int, height: float, colours: str) -> None:
    up = np.linspace(0, 1, 30)
    for x, y in rng.choice(ground, count):
        sway = 5 * np.sin(8 * up + rng.uniform(0, 6))
        path = np.column_stack([x + sway * up, y + 4 - up * height * rng.uniform(0.4, 1)])
        canvas.stroke(path, 6 * np.sqrt(1 - up), colours)


def _coral(canvas: Canvas, rng: Generator, colour: str, depth: int) -> None:
    canvas.stroke([(0, 0), (0, -13)], [4.4, 3.6], colour)
    canvas.fill(ellipse(0, -13, 1.9), colour)
    if depth > 1:
        for side in (-1, 1):
            _coral(canvas.at(0, -13, 0.78, side * rng.uniform(16, 38)), rng, colour, depth - 1)


def _mesa(canvas: Canvas, rng: Generator, half: float, height: float) -> None:
    side = np.array(
        [(half + 42, 0), (half + 8, -0.42 * height), (half + 3, -0.9 * height), (half - 2, -height)]
    )
    canvas.fill(np.vstack([side, side[::-1] * (-1, 1)]), "#d4613f #c9603f #eda070")
    canvas.fill(
        np.vstack([side, [(0.45 * half, -height), (0.6 * half, -0.4 * height), (half, 0)]]), "#7d3440", 0.35
    )
    for y in rng.uniform(0.45, 0.9, 6) * height:
        canvas.stroke([(-half - 2, -y), (half + 2, -y)], rng.uniform(0.3, 1.4), "#ffd0a0", 0.25)

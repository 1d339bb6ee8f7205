"""What moves in each scene. `time` runs from 0 to 1 over a faithful clip."""

import numpy as np

from worldatlas_assets.demo.canvas import LEFT, RIGHT, Canvas, box, ellipse, rounded


def balloon(stage: Canvas, time: float) -> None:
    canvas = stage.at(150 + 46 * time, 128 - 34 * time, 1.1, 3 * np.sin(4 * time))
    for x in (-7, 7):
        canvas.stroke([(x, 38), (0.8 * x, 50)], 0.8, "#4a3030")
    canvas.fill([(-7.5, 49), (7.5, 49), (6, 60), (-6, 60)], "#b9794a #7a4a30")
    ys = -4 - 36 * np.cos(np.linspace(0, np.pi / 2, 20))
    ys = np.concatenate([ys, np.linspace(-2, 40, 20)])
    radii = np.where(ys < -4, np.sqrt(np.abs(36**2 - (ys + 4) ** 2)), 36 * np.cos((ys + 4) / 32.5))
    edges = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 10))
    gores = ("#ff6b5e #c92f4b", "#fff6e0 #f0c9a8", "#ffc145 #ee8a2f", "#fff6e0 #f0c9a8")
    for index in range(9):
        left, right = (np.column_stack([radii * edge, ys]) for edge in edges[index : index + 2])
        canvas.fill(np.vstack([left, right[::-1]]), gores[index % 4])
    shade = np.vstack([np.column_stack([-radii, ys]), np.column_stack([-0.55 * radii, ys])[::-1]])
    canvas.fill(shade, "#40286b", 0.2)
    canvas.fill(box(-8, 38, 8, 41), "#7a2740")


def sailboat(stage: Canvas, time: float) -> None:
    canvas = stage.at(120 + 62 * time, 208 + 1.5 * np.sin(7 * time), 1.1, 2.5 * np.sin(6 * time) - 1)
    canvas.fill(ellipse(-2, 12, 42, 3), "#161c4a", 0.4)
    canvas.stroke([(2, -88), (2, 0)], 1.8, "#3a2547")
    canvas.fill([(0, -85), (-15, -61), (-27, -35), (-36, -9), (0, -9)], "#fff8ec #f5c9bd")
    canvas.fill([(0, -35), (-27, -35), (-29.8, -27), (0, -27)], "#e8506b")
    canvas.fill([(0, -23), (-31.2, -23), (-32.2, -20), (0, -20)], "#e8506b")
    canvas.fill([(4, -78), (20, -54), (32, -29), (39, -6), (4, -10)], "#ffe3a6 #ff9f6b")
    canvas.fill([(2, -89), (-10, -87 + np.sin(14 * time)), (2, -84)], "#e8506b")
    canvas.fill([(-41, -3), (46, -6), (39, 5), (30, 11), (-34, 11)], "#fff3e8 #b9a3c9")
    canvas.fill([(-38.3, 3), (40.8, 2), (39, 5), (37.5, 6), (-37, 6)], "#28306b")


def fish(stage: Canvas, time: float) -> None:
    canvas = stage.at(170 + 70 * time, 122 + 7 * np.sin(4 * time), 1.15, 6 * np.cos(4 * time))
    beat = np.sin(11 * time)
    tail = [(6, 0), (-10, -15), (-24, -19), (-17, 0), (-24, 19), (-10, 15)]
    canvas.at(-30, 0, 1, 9 * beat).fill(rounded(tail), "#ffb02e #f0641e")
    canvas.fill(rounded([(18, -15), (4, -33), (-22, -27), (-24, -6)]), "#ffb02e #e8551c")
    canvas.fill(rounded([(4, 14), (-8, 31), (-23, 22), (-20, 6)]), "#e8551c #ffb02e")
    canvas.fill(ellipse(0, 0, 35, 21), "#ffa033 #f5661f #dd4a1c")
    for x, half in ((-22, 2.5), (-4, 4.5), (15, 3.5)):
        for spread, colour in ((half + 1.1, "#47202a"), (half, "#ffffff #dbe8f0")):
            ys = np.linspace(-1, 1, 14)
            sides = [
                np.column_stack([edge - 3 * (1 - ys**2), 21 * np.sqrt(1 - (edge / 35) ** 2) * ys])
                for edge in (x - spread, x + spread)
            ]
            canvas.fill(np.vstack([sides[0], sides[1][::-1]]), colour)
    canvas.at(8, 5, 1, -25 + 14 * beat).fill(ellipse(-7, 0, 8, 4.5), "#ffc04d #e8551c")
    canvas.fill(ellipse(25, -4, 3.6), "#ffffff")
    canvas.fill(ellipse(25.8, -4, 2.2), "#1c1630")


def camper(stage: Canvas, time: float) -> None:
    canvas = stage.at(135 + 84 * time, 214, 1.05)
    canvas.fill(ellipse(2, 9.5, 50, 2.5), "#241a30", 0.45)
    body = canvas.at(0, 0.5 * np.sin(16 * time))
    body.fill(rounded([(-40, -50), (-10, -53), (26, -52), (38, -48), (-10, -46)]), "#ffd34d #f2a03a")
    for x in (-22, 16):
        body.fill(box(x, -48, x + 2, -42), "#43384d")
    shell = [
        (-46, 1),
        (-46, 1),
        (-46, -34),
        (-44, -44),
        (-30, -44),
        (28, -44),
        (40, -43),
        (47, -20),
        (47, 1),
        (47, 1),
    ]
    body.fill(rounded(shell), "#fffaf0 #e8d9c9")
    body.fill([(-46, -21), (45.8, -21), (47, -8), (47, 1), (-46, 1)], "#2fb5b0 #177f8c")
    for x in (-39, -20, -1):
        body.fill(box(x, -38, x + 15, -25), "#35557d #8fc4d9")
    body.fill([(19, -38), (36, -38), (40.5, -25), (19, -25)], "#35557d #8fc4d9")
    body.fill(ellipse(44.5, -13, 2.2, 3.2), "#fff2b3")
    body.fill(box(-48, -2, 49, 1.5), "#f2ece4")
    for x in (-26, 27):
        wheel = canvas.at(x, 0, 1, 200 * time)
        wheel.fill(ellipse(0, 0, 9.5), "#272033")
        wheel.fill(ellipse(0, 0, 5.2), "#f2ece4")
        wheel.fill(box(-3.5, -0.7, 3.5, 0.7), "#177f8c")


def butterfly(stage: Canvas, time: float) -> None:
    canvas = stage.at(200 + 44 * time, 140 - 22 * time + 3 * np.sin(7 * time), 1.15, 24)
    spread = 0.87 + 0.13 * np.cos(12 * time)
    fore = rounded([(0, 0), (0, -4), (14, -28), (44, -38), (42, -12), (30, 4)])
    hind = rounded([(0, 0), (0, 0), (30, -2), (36, 18), (20, 34), (6, 22)])
    for side in (-1, 1):
        fold = np.array([side * spread, 1])
        for wing, colours in ((hind, "#ffc247 #f2762e"), (fore, "#f2662e #ffb53d")):
            centre = wing.mean(0)
            canvas.fill(wing * fold, "#2d1b3d")
            canvas.fill(((wing - centre) * 0.76 + 0.92 * centre) * fold, colours)
            for point in wing[18:38:4]:
                canvas.stroke([(0, 0), point * 0.88 * fold], 0.5, "#2d1b3d")
                canvas.fill(ellipse(0, 0, 0.9) + point * 0.93 * fold, "#fff6e8")
        canvas.stroke([(0, -12), (2 * side, -20), (6 * side, -26)], 0.6, "#2d1b3d")
    canvas.fill(ellipse(0, 3, 2.8, 15), "#2d1b3d")
    canvas.fill(ellipse(0, -12, 3), "#2d1b3d")


def aurora(stage: Canvas, time: float) -> None:
    xs = np.linspace(LEFT, RIGHT, 160)
    hem = 112 + 24 * np.sin(xs / 70 + 1.2 * time) + 9 * np.sin(xs / 27 - 2 * time) - xs / 18
    folds = 1 + 0.25 * np.sin(xs / 9 + 4 * time) + 0.15 * np.sin(xs / 3.7 - 3 * time)
    for height in (74, 58, 44, 32, 22, 14, 8):
        top, bottom = np.column_stack([xs, hem - height * folds]), np.column_stack([xs, hem + height / 12])
        stage.fill(np.vstack([top, bottom[::-1]]), "#8a6bff" if height > 50 else "#5cffb8", 0.14)

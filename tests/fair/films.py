"""Drawn clips whose motion is known. Places and speeds are in short sides."""

import cv2
import numpy as np

from benchmarks.sensitivity import Film, shifted
from metric_impl import score_video

SIZE = WIDTH, HEIGHT = 480, 288


def texture(seed, tint=(110, 130, 120), size=SIZE):
    """Detail at every scale, as in a photograph."""
    rng = np.random.default_rng(seed)
    octaves = (rng.standard_normal((size[1] // step + 2, size[0] // step + 2)) for step in (4, 9, 22, 60))
    levels = sum(cv2.resize(octave, size, interpolation=cv2.INTER_CUBIC) for octave in octaves)
    return np.clip(14 * levels[..., None] + tint, 16, 255).astype(np.uint8)


def film(subject=(0, 0), camera=(0, 0), share=0.12, fps=24, seconds=1, backdrop=None, until=np.inf):
    """A disc that covers `share` of the picture `until` it vanishes. Velocities are as seen on screen."""
    backdrop = texture(0) if backdrop is None else backdrop
    skin, radius = texture(1, (210, 90, 60)), round(np.sqrt(share * WIDTH * HEIGHT / np.pi))
    disc = cv2.circle(np.zeros((HEIGHT, WIDTH), np.float32), (WIDTH // 3, HEIGHT // 2), radius, 1, -1)
    frames = []
    for time in np.arange(round(seconds * fps) + 1) / fps:
        x, y = HEIGHT * time * np.array(subject)
        cover = cv2.warpAffine(disc, np.array([[1.0, 0, x], [0, 1, y]]), SIZE) * np.float32(time < until)
        behind = shifted(backdrop, *(HEIGHT * time * np.array(camera)))
        frames.append(cv2.blendLinear(shifted(skin, x, y), behind, cover, 1 - cover))
    return Film(frames, fps, disc > 0)


def pan(speed, **options):
    velocity = 0.8 * speed, -0.6 * speed
    return film(velocity, velocity, **options)


def speed_of(clip):
    scores = score_video(np.stack(clip.frames), fps=clip.fps, protocol="fair", metrics=["motion_speed"])
    return scores["motion_speed"]


def salience_of(clip):
    scores = score_video(np.stack(clip.frames), fps=clip.fps, masks=[clip.mask], protocol="fair")
    return scores["subject_salience"]

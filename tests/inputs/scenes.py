"""Seeded pictures, and what generators do to them."""

import io

import cv2
import numpy as np
from PIL import Image


def scene(seed, size=(400, 300), shapes=60):
    """Shapes between a sky and a ground whose horizon all seeds share. Few shapes give a smooth image."""
    rng = np.random.default_rng(seed)
    width, height = size
    column = np.linspace((70, 120, 200), (220, 220, 230), height)
    column[int(0.6 * height) :] = (70, 120, 60)
    pixels = np.repeat(column[:, None], width, 1).astype(np.uint8)
    for _ in range(shapes):
        centre, axes = rng.uniform(0.1, 0.9, 2) * size, rng.uniform(0.02, 0.12, 2) * min(size) * 2
        cv2.ellipse(
            pixels, (centre, axes, rng.uniform(0, 180)), rng.integers(0, 256, 3).tolist(), -1, cv2.LINE_AA
        )
    return Image.fromarray(pixels)


def place(image, box, size, resample=Image.Resampling.LANCZOS):
    """A black frame with the image stretched into `box`, which may reach outside it."""
    frame = Image.new(image.mode, size)
    frame.paste(image.resize((box[2] - box[0], box[3] - box[1]), resample), box[:2])
    return frame


def degrade(image):
    """Dimmer, flatter and compressed, like a generator's first frame."""
    buffer = io.BytesIO()
    image.point(lambda level: 0.85 * level + 8).save(buffer, "JPEG", quality=60)
    return np.array(Image.open(buffer))

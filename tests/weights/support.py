import hashlib
from dataclasses import replace

import numpy as np
import safetensors.numpy

from metric_impl.files import fingerprint
from metric_impl.weights.checkpoints import CHECKPOINTS


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def lookalike(name, value=0):
    """A small safetensors file that passes for the checkpoint."""
    landmarks = CHECKPOINTS[name].landmarks
    return safetensors.numpy.save(
        {key: np.full(shape, value, np.float32) for key, shape in landmarks.items()}
    )


def publish(monkeypatch, name, content):
    """Makes `content` the checkpoint's known file."""
    known = {"hashes": (hashlib.sha256(content).hexdigest(),), "size": len(content)}
    known["config"] = CHECKPOINTS[name].config and fingerprint({})
    monkeypatch.setitem(CHECKPOINTS, name, replace(CHECKPOINTS[name], **known))

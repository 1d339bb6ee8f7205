"""Operators and host syncs of the CUDA paths, counted on fake tensors: python benchmarks/operators.py

It needs no GPU and no weights. It checks devices, types and shapes, and no values. Every operator that
PyTorch dispatches counts, views included, so kernel launches are fewer.
"""

import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from metric_impl.inputs.masks import Prompts
from metric_impl.inputs.memory import video_of
from metric_impl.networks.chronometer import Chronometer
from metric_impl.networks.folding import Weights
from metric_impl.networks.sam2 import Sam2Tracker, model
from metric_impl.networks.sea_raft import SeaRaft
from metric_impl.passes.motion import CONTRAST, FLOW, MASKS
from metric_impl.passes.motion.evidence import measure_motion
from metric_impl.passes.phyfps import PHYFPS
from metric_impl.weights.tensors import LAYOUTS, layout

DEVICE = "cuda:0"
aten = torch.ops.aten


class Counter(TorchDispatchMode):
    """A sync is whatever makes the host wait: a copy back, a value read, or a copy from unpinned memory."""

    operators = syncs = 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator.namespace == "prim":  # Asks a fake tensor for its device.
            return operator(*arguments)
        self.operators += 1
        if operator.overloadpacket in (aten._local_scalar_dense, aten.item, aten.is_nonzero):
            self.syncs += arguments[0].is_cuda
            return 0
        result = operator(*arguments, **(options or {}))
        if operator.overloadpacket in (aten.to, aten._to_copy) and result.device != arguments[0].device:
            self.syncs += not getattr(arguments[0], "pinned", False)
        return result


@contextmanager
def fake_cuda():
    """Inside, torch believes in a GPU, and whatever comes back from it is zeros. Yields the counter."""

    def to_numpy(tensor):
        assert tensor.is_cpu, "NumPy cannot read a GPU's memory"
        return np.zeros(tensor.shape, str(tensor.dtype).removeprefix("torch."))

    def pin(tensor):
        pinned = mode.from_tensor(tensor) if not isinstance(tensor, FakeTensor) else tensor
        pinned.pinned = True
        return pinned

    def move(module, device):
        # Module.to cannot swap a real tensor for a fake one.
        for each in module.modules():
            each._buffers.update({name: buffer.to(device) for name, buffer in each._buffers.items()})
        return module

    mode = FakeTensorMode(allow_non_fake_inputs=True)
    with ExitStack() as stack:
        for owner, name, stand_in in (
            (FakeTensorMode, "avoid_device_init", True),
            (fake_tensor, "CONSTANT_NUMEL_LIMIT", -1),
            (FakeTensor, "numpy", to_numpy),
            (FakeTensor, "tolist", lambda tensor: to_numpy(tensor.cpu()).tolist()),
            (torch.Tensor, "pin_memory", pin),
            (torch.nn.Module, "to", move),
            (torch.cuda, "is_available", lambda: True),
            (torch.cuda, "_lazy_init", lambda: None),
            (torch.cuda, "get_device_capability", lambda _=None: (9, 0)),
            (
                Weights,
                "__getitem__",
                lambda w, name: torch.empty(w.tensors[w.prefix + name].shape, dtype=torch.float64),
            ),
        ):
            stack.enter_context(patch.object(owner, name, stand_in))
        stack.enter_context(mode)
        yield stack.enter_context(Counter())


def shapes_only(checkpoint):
    return {name: np.empty(entry["shape"], np.float32) for name, entry in layout(checkpoint).items()}


def tracker(parameters=MASKS.parameters):
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(model, "read_tensors", lambda name, _: shapes_only(name)),
    ):
        shutil.copy(LAYOUTS / parameters.network / "config.json", folder)
        return Sam2Tracker(Path(folder, "model.safetensors"), parameters, DEVICE)


def counted(counter, work):
    operators, syncs = counter.operators, counter.syncs
    work()
    return counter.operators - operators, counter.syncs - syncs


def count_masks(instances, batch_divisor=1, size=(480, 832)):
    """Operators and syncs a frame, over eight frames that follow eight others, so with full memories."""
    with fake_cuda() as counter:
        network = tracker()
        network.batch_divisor = batch_divisor
        prompts = [np.ones(size, bool)] * instances
        masks = network.follow([np.zeros((*size, 3), np.uint8)] * 16, 81, prompts)
        for _ in range(8):
            assert next(masks).shape == (instances, *size)
        return tuple(count / 8 for count in counted(counter, lambda: list(masks)))


def count_flow(pairs, size=(480, 832), parameters=FLOW.parameters):
    """Operators and syncs of both motion metrics on a whole clip, given its masks."""

    class Still:
        def follow(self, frames, frame_count, prompts):
            return (np.stack(prompts) for _ in frames)

    def measure():
        results = measure_motion(
            video_of(np.zeros((pairs + 1, *size, 3), np.uint8), None),
            wanted=("masks", "flow", "contrast"),
            flow=parameters,
            contrast=CONTRAST.parameters,
            flow_network=network,
            tracker=Still(),
            prompts=Prompts([np.eye(*size, dtype=bool)], {}),
            stored_masks=None,
        )
        for result in results.values():
            if isinstance(result, Exception):
                raise result

    with fake_cuda() as counter:
        network = SeaRaft(shapes_only("sea_raft"), parameters, DEVICE)
        return counted(counter, measure)


def count_phyfps(windows):
    with fake_cuda() as counter:
        network = Chronometer(shapes_only("chronometer"), PHYFPS.parameters, DEVICE)
        return counted(counter, lambda: list(network.log_fps(np.zeros((windows, 30, 216, 216, 3), np.uint8))))


if __name__ == "__main__":
    print("| Path | Operators | Syncs |\n|---|---|---|")
    for label, (operators, syncs) in {
        "SAM 2.1, a frame, one instance": count_masks(1),
        "SAM 2.1, a frame, eight instances": count_masks(8),
        "Flow and both metrics, 16 pairs of 832×480": count_flow(16),
        "Flow and both metrics, 80 pairs of 832×480": count_flow(80),
        "Chronometer, a batch of 3 windows": count_phyfps(3),
    }.items():
        print(f"| {label} | {operators:,.0f} | {syncs:g} |")

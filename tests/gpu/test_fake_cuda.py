"""The CUDA paths at their official sizes, on fake tensors."""

import numpy as np
import pytest
import torch

from benchmarks.operators import DEVICE, count_flow, count_masks, count_phyfps, fake_cuda, tracker
from metric_impl.kernels.transfer import upload
from metric_impl.networks.mask_parameters import MaskParameters


def test_the_stand_in_catches_a_stray_tensor_and_counts_every_kind_of_sync():
    with fake_cuda() as counter:
        on_gpu = upload(np.ones(3, np.float32), DEVICE)
        assert counter.syncs == 0
        with pytest.raises(RuntimeError, match="device"):
            on_gpu + torch.ones(3)
        on_gpu.cpu(), on_gpu.tolist(), on_gpu.sum().item(), torch.ones(3).to(DEVICE)
        assert counter.syncs == 4


@pytest.mark.parametrize("instances", [pytest.param(1, marks=pytest.mark.slow), 8])
def test_sam_stays_within_850_operators_a_frame_and_syncs_once_a_batch(instances):
    operators, syncs = count_masks(instances)
    assert operators <= 850
    assert syncs == 1 / 8


def test_sam_shrinks_its_batches_of_frames_and_of_instances():
    with fake_cuda():
        network, sizes = (
            tracker(MaskParameters(network="sam2_tiny", image_size=256)),
            {"encode": [], "remember": []},
        )
        network.batch_divisor = 4
        for name, seen in sizes.items():
            getattr(network.model, name).register_forward_pre_hook(
                lambda _, x, seen=seen: seen.append(len(x[-1]))
            )
        frames = np.zeros((3, 60, 80, 3), np.uint8)
        assert [masks.shape for masks in network.follow(frames, 3, [np.ones((60, 80), bool)] * 3)] == [
            (3, 60, 80)
        ] * 3
    assert sizes == {"encode": [2, 1], "remember": [2, 1] * 3}


def test_flow_syncs_a_few_times_a_clip_and_never_for_a_pair():
    _, syncs = count_flow(pairs=20)
    assert syncs == 4


def test_chronometer_syncs_once_a_batch():
    _, syncs = count_phyfps(windows=3)
    assert syncs == 1

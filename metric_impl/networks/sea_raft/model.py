"""The network, built straight from the published tensors with its constant products multiplied out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.layers import Conv, Linear, batch_product
from metric_impl.networks.folding import Affine, Weights
from metric_impl.weights.tensors import Tensors

CELL = 8
"""Pixels a side in one cell of the coarse grid."""
LEVELS = 4
RADIUS = 4
ITERATIONS = 4


def normed(weights: Weights, layer: str, norm: str) -> Affine:
    """A layer with the BatchNorm that follows it folded in."""
    (weight, bias), statistics = weights.affine(layer), weights / norm
    scale = statistics["weight"] / (statistics["running_var"] + 1e-5).sqrt()
    weight, bias = Affine(weight, bias - statistics["running_mean"]).scaled(scale)
    return Affine(weight, bias + statistics["bias"])


class Block(nn.Module):
    """ResNet's basic block, with one more ReLU before the sum."""

    def __init__(self, weights: Weights, stride: int) -> None:
        super().__init__()
        self.conv1 = Conv(*normed(weights, "conv1", "bn1"), "relu", stride=stride)
        self.conv2 = Conv(*normed(weights, "conv2", "bn2"), "relu")
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            self.shortcut = Conv(*normed(weights, "downsample.0", "bn3"), stride=stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu_(self.conv2(self.conv1(x)).add_(self.shortcut(x)))


def encoder(weights: Weights) -> nn.Sequential:
    def stage(name: str, blocks: int, stride: int) -> nn.Sequential:
        return nn.Sequential(*(Block(weights / f"{name}.{i}", 1 if i else stride) for i in range(blocks)))

    return nn.Sequential(
        Conv(*normed(weights, "conv1", "bn1"), "relu", stride=2),
        stage("layer1", 3, stride=1),
        stage("layer2", 4, stride=2),
        stage("layer3", 6, stride=2),
        Conv(*weights.affine("final_conv")),
    )


class Correlation:
    """Each cell of the first frame against every cell of the second, at four scales."""

    def __init__(self, first: Tensor, second: Tensor) -> None:
        _, channels, height, width = first.shape
        queries = first.flatten(2).mT / channels**0.5
        self.volumes = []
        for level in range(LEVELS):
            second = F.avg_pool2d(second, 2) if level else second
            keys = second.flatten(2)
            volume = batch_product(queries, keys)
            self.volumes.append(volume.float().view(-1, 1, *second.shape[2:]))
        columns, rows = (torch.arange(length, device=first.device) for length in (width, height))
        self.cells = _xy(columns, rows, indexing="xy")
        offsets = torch.arange(-RADIUS, RADIUS + 1, device=first.device)
        # The x offset is the slow index.
        self.window = _xy(offsets, offsets, indexing="ij")

    def around(self, flow: Tensor) -> Tensor:
        batch, _, height, width = flow.shape
        targets = (self.cells + flow.permute(0, 2, 3, 1)).reshape(-1, 1, 1, 2)
        samples = []
        for level, volume in enumerate(self.volumes):
            grid = targets / 2**level + self.window
            for axis, length in zip(grid.split(1, -1), (volume.shape[3], volume.shape[2]), strict=True):
                # Upstream reads an axis of length 1 at its only cell, whatever the flow.
                axis.copy_((2 * axis + 1) / length - 1 if length > 1 else torch.zeros_like(axis))
            samples.append(F.grid_sample(volume, grid, align_corners=False).view(batch, height, width, -1))
        return torch.cat(samples, -1).permute(0, 3, 1, 2)


def _xy(x: Tensor, y: Tensor, indexing: str) -> Tensor:
    return torch.stack(torch.meshgrid(x, y, indexing=indexing), -1).float()


class MotionEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()

        def layers(*names: str) -> nn.Sequential:
            return nn.Sequential(*(Conv(*weights.affine(name), "relu") for name in names))

        self.correlation, self.flow, self.both = (
            layers("convc1", "convc2"),
            layers("convf1", "convf2"),
            layers("conv"),
        )

    def forward(self, correlation: Tensor, flow: Tensor) -> Tensor:
        features = self.both(torch.cat([self.correlation(correlation), self.flow(flow)], 1))
        return torch.cat([features, flow.to(features.dtype)], 1)


class Refiner(nn.Module):
    """A ConvNeXt block and a final projection, which is multiplied into the block's last layer."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.depthwise = Conv(*weights.affine("dwconv"), groups=len(weights["gamma"]))
        self.norm_weight, self.norm_bias = (nn.Buffer(term.float()) for term in weights.affine("norm"))
        self.expand = Linear(*weights.affine("pwconv1"), "gelu")
        final, update = weights.affine("final"), weights.affine("pwconv2").scaled(weights["gamma"])
        self.final = Linear(*final)
        self.contract = Linear(*final._replace(bias=0 * final.bias).after(update))

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.depthwise(x).permute(0, 2, 3, 1)
        hidden = self.expand(F.layer_norm(mixed, mixed.shape[-1:], self.norm_weight, self.norm_bias, 1e-6))
        state: Tensor = self.contract(hidden, self.final(x.permute(0, 2, 3, 1)))
        return state.permute(0, 3, 1, 2)


class Model(nn.Module):
    """Takes padded images in [−1, 1] with their `features`, which the caller computes once a frame."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        weights = Weights(tensors)
        self.features = encoder(weights / "fnet")
        self.context = encoder(weights / "cnet").append(Conv(*weights.affine("init_conv")))
        self.motion = MotionEncoder(weights / "update_block.encoder")
        self.refiners = nn.ModuleList(Refiner(weights / f"update_block.refine.{i}") for i in range(2))
        # The head's other four channels describe uncertainty.
        head_weight, head_bias = weights.affine("flow_head.2")
        self.head = nn.Sequential(
            Conv(*weights.affine("flow_head.0"), "relu"),
            Conv(head_weight[:2], head_bias[:2]),
        )
        self.blend = nn.Sequential(
            Conv(*weights.affine("upsample_weight.0"), "relu"),
            Conv(*weights.affine("upsample_weight.2").scaled(1 / 4)),
        )

    def forward(self, images: Tensor, features: Tensor) -> Tensor:
        """N + 1 consecutive frames → N fields."""
        correlation = Correlation(features[:-1], features[1:])
        state, context = self.context(torch.cat([images[:-1], images[1:]], 1)).chunk(2, 1)
        flow = self.head(state).float()
        for _ in range(ITERATIONS):
            motion = self.motion(correlation.around(flow), flow)
            for refine in self.refiners:
                state = refine(torch.cat([state, context, motion], 1))
            flow = flow + self.head(state)
        return upsample(flow, self.blend(state))


def upsample(flow: Tensor, logits: Tensor) -> Tensor:
    """Each pixel is a convex blend of the flow in the 3×3 cells around its own."""
    batch, _, height, width = flow.shape
    shares = logits.float().permute(0, 2, 3, 1).reshape(batch, 1, height, width, 9, CELL, CELL).softmax(4)
    neighbours = F.unfold(CELL * flow, 3, padding=1).view(batch, 2, 9, height, width).permute(0, 1, 3, 4, 2)
    pixels = (shares * neighbours[..., None, None]).sum(4)
    return pixels.transpose(3, 4).reshape(batch, 2, height * CELL, width * CELL)

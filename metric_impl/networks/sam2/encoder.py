"""The image encoder: Hiera, a transformer over windows at four scales, and its feature pyramid."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.attention import attend, in_bands
from metric_impl.kernels.layers import Conv, Linear
from metric_impl.networks.folding import Affine, Weights
from metric_impl.networks.sam2.config import Backbone
from metric_impl.networks.sam2.parts import standardise

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
EPSILON = 1e-6


class Features(NamedTuple):
    """Frames × rows × columns × channels, at a quarter, an eighth and a sixteenth of the image's size."""

    fine: Tensor
    middle: Tensor
    grid: Tensor


class Block(nn.Module):
    """It projects before it pads to whole windows, and so spends nothing on the padding.

    Padding would project to the biases. Attention ignores a key bias and passes a value bias through,
    so with the first dropped and the second moved to the output, padding with zeros is the same.
    """

    def __init__(self, weights: Weights, heads: int, window: int, pools: bool, operands: torch.dtype) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        norm, qkv = weights.affine("layer_norm1"), weights.affine("attn.qkv")
        query_bias, _, value_bias = qkv.bias.chunk(3)
        width = len(query_bias)
        scale = F.pad(torch.full_like(query_bias, (width // heads) ** -0.5), (0, 2 * width), value=1)
        qkv = Affine(qkv.weight, F.pad(query_bias, (0, 2 * width))).after(norm).scaled(scale)
        output = weights.affine("attn.proj").after(Affine(torch.ones_like(value_bias), value_bias))
        expand = weights.affine("mlp.proj_in").after(weights.affine("layer_norm2"))
        self.shortcut = Linear(*weights.affine("proj").after(norm), operands=operands) if pools else None
        self.qkv, self.output = Linear(*qkv, operands=operands), Linear(*output, operands=operands)
        self.expand = Linear(*expand, "gelu", operands=operands)
        self.contract = Linear(*weights.affine("mlp.proj_out"), operands=operands)

    def forward(self, x: Tensor) -> Tensor:
        return in_bands(self._transform, x, self.window) if self.window else self._transform(x)

    def _transform(self, x: Tensor) -> Tensor:
        normed = standardise(x, EPSILON)
        windows = _windows(self.qkv(normed), self.window or x.shape[1])
        query, key, value = windows.flatten(0, 2).chunk(3, -1)
        if self.shortcut is not None:
            x, query = _pool(self.shortcut(normed)), _pool(query)
        heads = (
            part.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2) for part in (query, key, value)
        )
        attended = attend(*heads).transpose(1, 2).reshape(*windows.shape[:3], *query.shape[1:])
        attended = attended.transpose(2, 3).flatten(3, 4).flatten(1, 2)[:, : x.shape[1], : x.shape[2]]
        x = self.output(attended, x)
        output: Tensor = self.contract(self.expand(standardise(x, EPSILON)), x)
        return output


def _windows(x: Tensor, side: int) -> Tensor:
    """(frames, windows down, windows across, side, side, channels), padded with zeros."""
    if any(padding := (0, 0, 0, -x.shape[2] % side, 0, -x.shape[1] % side)):
        x = F.pad(x, padding)
    return x.view(len(x), -1, side, x.shape[2] // side, side, x.shape[3]).transpose(2, 3)


def _pool(x: Tensor) -> Tensor:
    x = torch.maximum(x[:, ::2], x[:, 1::2])
    return torch.maximum(x[:, :, ::2], x[:, :, 1::2])


class ImageEncoder(nn.Module):
    def __init__(self, weights: Weights, config: Backbone, image_size: int, operands: torch.dtype) -> None:
        super().__init__()
        backbone, neck = weights / "vision_encoder.backbone", weights / "vision_encoder.neck.convs"
        self.mean, self.std = map(nn.Buffer, torch.tensor([MEAN, STD], dtype=torch.float32, device="cpu"))
        self.patches = Conv(*backbone.affine("patch_embed.projection"), stride=4, operands=operands)
        side, in_window = image_size // 4, backbone["pos_embed_window"]
        positions = F.interpolate(backbone["pos_embed"].float(), (side, side), mode="bicubic")
        positions = positions + in_window.tile((side // in_window.shape[2],) * 2)
        self.positions = nn.Buffer(positions.movedim(1, 3).float().contiguous())

        self.stages, index = nn.ModuleList(), 0
        for stage, count in enumerate(config.blocks_per_stage):
            self.stages.append(blocks := nn.Sequential())
            for position in range(count):
                pools = stage > 0 and position == 0
                window = (
                    0
                    if index in config.global_attention_blocks
                    else config.window_size_per_stage[stage - pools]
                )
                heads = config.num_attention_heads_per_stage[stage]
                blocks.append(Block(backbone / f"blocks.{index}", heads, window, pools, operands))
                index += 1
        # The decoder narrows the two finest levels, which is multiplied in here.
        laterals = (
            weights.affine("mask_decoder.conv_s0").after(neck.affine("3")),
            weights.affine("mask_decoder.conv_s1").after(neck.affine("2")),
            neck.affine("1"),
            neck.affine("0"),
        )
        self.laterals = nn.ModuleList(Linear(*lateral, operands=operands) for lateral in laterals)

    def forward(self, images: Tensor) -> Features:
        """Takes RGB bytes (frames, size, size, 3)."""
        pixels = images.float().div_(255).sub_(self.mean).div_(self.std)
        x = self.patches(pixels.movedim(3, 1)).movedim(1, 3) + self.positions
        levels = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            x = stage(x)
            levels.append(lateral(x).float())
        fine, middle, grid, coarse = levels
        return Features(
            fine, middle, grid + F.interpolate(coarse.movedim(3, 1), scale_factor=2).movedim(1, 3)
        )

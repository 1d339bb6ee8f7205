"""The prompt encoder and the mask decoder. They are small, so they always run in float32."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.attention import attend
from metric_impl.kernels.layers import Conv, Linear
from metric_impl.networks.folding import Affine, Weights
from metric_impl.networks.sam2.encoder import Features
from metric_impl.networks.sam2.parts import Norm, Shrink, perceptron, steps

HEADS = 8
MASKS = 4
# Points and cells are placed by the same matrix.
FREQUENCIES = "prompt_encoder.shared_embedding.positional_embedding"


class Decoded(NamedTuple):
    """A row per instance. Of its four masks, the first is a single answer and the rest are guesses."""

    logits: Tensor
    qualities: Tensor
    """Each mask's predicted IoU, as a logit."""
    tokens: Tensor
    score: Tensor
    """Above zero if the object is in the picture."""


class PromptEncoder(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        prompts, masks = weights / "prompt_encoder", weights / "prompt_encoder.mask_embed"
        self.frequencies = nn.Buffer(weights[FREQUENCIES].float())
        self.labels = nn.Buffer(prompts["point_embed.weight"].float())
        self.no_point = nn.Buffer(prompts["not_a_point_embed.weight"].float())
        self.no_mask = nn.Buffer(prompts["no_mask_embed.weight"].float())
        self.quarter = Conv(*weights.affine("mask_downsample"), stride=4, padding=(0, 0))
        shrinks = (Shrink(masks.affine(f"conv{i}"), masks.affine(f"layer_norm{i}")) for i in (1, 2))
        self.embed_mask = nn.Sequential(*shrinks, Linear(*masks.affine("conv3")))

    def points(self, xy: Tensor, labels: Tensor) -> Tensor:
        """In unit coordinates. Labels: 0 outside, 1 inside, 2 and 3 a box's first and last corner."""
        return torch.cat([_fourier(xy, self.frequencies) + self.labels[labels], self.no_point])

    def masks(self, masks: Tensor) -> Tensor:
        """(instances, 1, size, size) → what each adds to the grid."""
        embedded: Tensor = self.embed_mask(self.quarter(masks).movedim(1, 3))
        return embedded


def _fourier(xy: Tensor, frequencies: Tensor) -> Tensor:
    turns = 2 * torch.pi * (2 * xy - 1) @ frequencies
    return torch.cat([turns.sin(), turns.cos()], -1)


class Attention(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        query = weights.affine("q_proj")
        self.query = Linear(*query.scaled((len(query.bias) // HEADS) ** -0.5))
        self.key, self.value, self.output = (Linear(*weights.affine(f"{part}_proj")) for part in "kvo")

    def forward(self, query: Tensor, key: Tensor, value: Tensor, residual: Tensor | None) -> Tensor:
        parts = self.query(query), self.key(key), self.value(value)
        attended = attend(*(part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts))
        output: Tensor = self.output(attended.transpose(1, 2).flatten(2), residual)
        return output


class TwoWayLayer(nn.Module):
    """The tokens attend to themselves and to the cells, and the cells to the tokens."""

    def __init__(self, weights: Weights, first: bool) -> None:
        super().__init__()
        self.first = first
        self.among_tokens = Attention(weights / "self_attn")
        self.to_cells = Attention(weights / "cross_attn_token_to_image")
        self.to_tokens = Attention(weights / "cross_attn_image_to_token")
        self.expand = Linear(*weights.affine("mlp.proj_in"), "relu")
        self.contract = Linear(*weights.affine("mlp.proj_out"))
        self.norms = nn.ModuleList(Norm(weights.affine(f"layer_norm{i}")) for i in (1, 2, 3, 4))

    def forward(self, x: Tensor, cells: Tensor, prompts: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        placed, placed_cells = x if self.first else x + prompts, cells + positions
        x = self.norms[0](self.among_tokens(placed, placed, x, None if self.first else x))
        x = self.norms[1](self.to_cells(x + prompts, placed_cells, cells, x))
        x = self.norms[2](self.contract(self.expand(x), x))
        return x, self.norms[3](self.to_tokens(placed_cells, x + prompts, x, cells))


class Double(nn.Module):
    """A transposed 2 × 2 convolution of stride 2, in which each cell gives four of its own."""

    def __init__(self, affine: Affine) -> None:
        super().__init__()
        self.linear = Linear(affine.weight.permute(2, 3, 1, 0).flatten(0, 2), affine.bias.repeat(4))

    def forward(self, x: Tensor) -> Tensor:
        four: Tensor = self.linear(x).unflatten(3, (2, 2, -1))
        return four.transpose(2, 3).reshape(len(x), 2 * x.shape[1], 2 * x.shape[2], -1)


class MaskDecoder(nn.Module):
    def __init__(self, weights: Weights, side: int) -> None:
        super().__init__()
        centres = (steps(side) + 0.5) / side
        xy = torch.cartesian_prod(centres, centres).flip(1)
        self.positions = nn.Buffer(_fourier(xy, weights[FREQUENCIES]).float())
        weights = weights / "mask_decoder"
        outputs = ("obj_score_token", "iou_token", "mask_tokens")
        self.outputs = nn.Buffer(torch.cat([weights[f"{name}.weight"] for name in outputs]).float())
        self.layers = nn.ModuleList(
            TwoWayLayer(weights / f"transformer.layers.{i}", i == 0) for i in range(2)
        )
        self.to_cells = Attention(weights / "transformer.final_attn_token_to_image")
        self.norm = Norm(weights.affine("transformer.layer_norm_final_attn"))
        self.to_middle, self.to_fine = (Double(weights.affine(f"upscale_conv{i}")) for i in (1, 2))
        self.middle_norm = Norm(weights.affine("upscale_layer_norm"), 1e-6)
        self.filters = nn.ModuleList(
            perceptron(weights / f"output_hypernetworks_mlps.{i}") for i in range(MASKS)
        )
        self.quality = perceptron(weights / "iou_prediction_head")
        self.score = perceptron(weights / "pred_obj_score_head")

    def forward(self, features: Features, grid: Tensor, points: Tensor) -> Decoded:
        """`grid` is each instance's own version of one frame's `features.grid`."""
        x = prompts = torch.cat([self.outputs, points]).repeat(len(grid), 1, 1)
        cells = grid.flatten(1, 2)
        for layer in self.layers:
            x, cells = layer(x, cells, prompts, self.positions)
        x = self.norm(self.to_cells(x + prompts, cells + self.positions, cells, x))

        middle = F.gelu(self.middle_norm(self.to_middle(cells.view(grid.shape)) + features.middle))
        fine = F.gelu(self.to_fine(middle) + features.fine)
        tokens = x[:, 2 : 2 + MASKS]
        filters = torch.stack(
            [each(token) for each, token in zip(self.filters, tokens.unbind(1), strict=True)], 1
        )
        logits = (filters @ fine.flatten(1, 2).mT).unflatten(2, fine.shape[1:3])
        return Decoded(logits, self.quality(x[:, 1]), tokens, self.score(x[:, 0]))

"""How a frame's masks become a memory, and how a later frame reads the memories."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metric_impl.kernels.attention import attend, rotate
from metric_impl.kernels.layers import Conv, Linear
from metric_impl.networks.folding import Affine, Weights
from metric_impl.networks.sam2.config import Config
from metric_impl.networks.sam2.parts import WIDTH, Norm, Shrink, angles, grid_sines, standardise, steps

EPSILON = 1e-5


class Fuser(nn.Module):
    """A ConvNeXt block."""

    def __init__(self, weights: Weights, operands: torch.dtype) -> None:
        super().__init__()
        self.depthwise = Conv(*weights.affine("depthwise_conv"), groups=WIDTH)
        expand = weights.affine("pointwise_conv1").after(weights.affine("layer_norm"))
        self.expand = Linear(*expand, "gelu", operands=operands)
        self.contract = Linear(*weights.affine("pointwise_conv2").scaled(weights["scale"]), operands=operands)

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.depthwise(x.movedim(3, 1)).movedim(1, 3)
        output: Tensor = self.contract(self.expand(standardise(mixed, 1e-6)), x)
        return output


class MemoryEncoder(nn.Module):
    def __init__(self, weights: Weights, config: Config, operands: torch.dtype) -> None:
        super().__init__()
        self.scale, self.bias = config.sigmoid_scale_for_mem_enc, config.sigmoid_bias_for_mem_enc
        self.absent = nn.Buffer(weights["occlusion_spatial_embedding_parameter"].float())
        weights, masks = weights / "memory_encoder", weights / "memory_encoder.mask_downsampler"
        layers = (masks / f"layers.{i}" for i in range(4))
        shrinks = (Shrink(layer.affine("conv"), layer.affine("layer_norm")) for layer in layers)
        self.embed_masks = nn.Sequential(*shrinks, Linear(*masks.affine("final_conv"), operands=operands))
        self.embed_grid = Linear(*weights.affine("feature_projection"))
        fusers = (Fuser(weights / f"memory_fuser.layers.{i}", operands) for i in range(2))
        self.fuse = nn.Sequential(*fusers, Linear(*weights.affine("projection")))

    def forward(self, grid: Tensor, logits: Tensor, score: Tensor) -> Tensor:
        """(instances, cells, 64). Meta stores memories in bfloat16, whatever it computes in."""
        masks = F.interpolate(logits[:, None], scale_factor=4, mode="bilinear").sigmoid_()
        masks = masks.mul_(self.scale).add_(self.bias).movedim(1, 3)
        memory: Tensor = self.fuse(self.embed_grid(grid) + self.embed_masks(masks)).flatten(1, 2)
        return (memory + (score <= 0)[:, None] * self.absent).bfloat16()


class RotaryAttention(nn.Module):
    """One head. The weights of a blend sum to 1, so it blends raw values and projects them afterwards."""

    def __init__(self, weights: Weights, norm: Affine, to_self: bool, operands: torch.dtype) -> None:
        super().__init__()
        self.operands = operands
        query, key, value, output = (weights.affine(f"{part}_proj") for part in "qkvo")
        if to_self:
            key, value = key.after(norm), value.after(norm)
        self.query = Linear(*query.after(norm).scaled(WIDTH**-0.5), operands=operands)
        self.key, self.output = (
            Linear(*key, operands=operands),
            Linear(*output.after(value), operands=operands),
        )

    def forward(self, x: Tensor, turns: Tensor, memories: tuple[Tensor, Tensor] | None = None) -> Tensor:
        normed = standardise(x, EPSILON).to(self.operands)
        keys, values = memories or (normed, normed)
        query = rotate(self.query(normed), turns).expand(len(keys), -1, -1)
        attended = attend(query[:, None], rotate(self.key(keys), turns)[:, None], values[:, None])
        output: Tensor = self.output(attended[:, 0], x)
        return output


class MemoryLayer(nn.Module):
    def __init__(self, weights: Weights, operands: torch.dtype) -> None:
        super().__init__()
        norms = [weights.affine(f"layer_norm{i}") for i in (1, 2, 3)]
        self.to_self = RotaryAttention(weights / "self_attn", norms[0], True, operands)
        self.to_memories = RotaryAttention(weights / "cross_attn_image", norms[1], False, operands)
        self.expand = Linear(*weights.affine("linear1").after(norms[2]), "relu", operands=operands)
        self.contract = Linear(*weights.affine("linear2"), operands=operands)

    def forward(self, x: Tensor, turns: Tensor, memories: tuple[Tensor, Tensor]) -> Tensor:
        x = self.to_memories(self.to_self(x, turns), turns, memories)
        output: Tensor = self.contract(self.expand(standardise(x, EPSILON)), x)
        return output


class MemoryAttention(nn.Module):
    def __init__(self, weights: Weights, config: Config, side: int, operands: torch.dtype) -> None:
        super().__init__()
        self.operands = operands
        self.positions = nn.Buffer(0.1 * grid_sines(side, WIDTH).float())
        xy = torch.cartesian_prod(steps(side), steps(side)).flip(1)
        turns = angles(xy, WIDTH // 4, config.memory_attention_rope_theta).flatten(1)
        self.turns = nn.Buffer(torch.polar(torch.ones_like(turns), turns).to(torch.complex64))
        count, weights = config.memory_attention_num_layers, weights / "memory_attention"
        self.layers = nn.ModuleList(MemoryLayer(weights / f"layers.{i}", operands) for i in range(count))
        self.norm = Norm(weights.affine("layer_norm"))

    def forward(self, grid: Tensor, memories: Tensor, places: Tensor) -> Tensor:
        """One frame's grid → each instance's own. `places` say where and when each memory token was."""
        x = grid.flatten(1, 2) + self.positions
        keys_and_values = (memories + places).to(self.operands), memories.to(self.operands)
        for layer in self.layers:
            x = layer(x, self.turns, keys_and_values)
        own: Tensor = self.norm(x).unflatten(1, grid.shape[1:3])
        return own

"""Renames SAM 2.1's tensors from transformers' layout to Meta's."""

import re
from collections.abc import Mapping

from torch import Tensor

# Every rule that matches is applied, from the top down.
RENAMES = {
    r"^vision_encoder\.backbone": "image_encoder.trunk",
    r"^vision_encoder\.neck\.convs\.(\d)": r"image_encoder.neck.convs.\1.conv",
    r"patch_embed\.projection": "patch_embed.proj",
    r"^mask_decoder": "sam_mask_decoder",
    r"upscale_conv1": "output_upscaling.0",
    r"upscale_layer_norm": "output_upscaling.1",
    r"upscale_conv2": "output_upscaling.3",
    r"^prompt_encoder": "sam_prompt_encoder",
    r"shared_embedding\.positional_embedding": "pe_layer.positional_encoding_gaussian_matrix",
    r"mask_embed\.conv1": "mask_downscaling.0",
    r"mask_embed\.layer_norm1": "mask_downscaling.1",
    r"mask_embed\.conv2": "mask_downscaling.3",
    r"mask_embed\.layer_norm2": "mask_downscaling.4",
    r"mask_embed\.conv3": "mask_downscaling.6",
    r"mask_downsampler\.layers\.0\.conv": "mask_downsampler.encoder.0",
    r"mask_downsampler\.layers\.0\.layer_norm": "mask_downsampler.encoder.1",
    r"mask_downsampler\.layers\.1\.conv": "mask_downsampler.encoder.3",
    r"mask_downsampler\.layers\.1\.layer_norm": "mask_downsampler.encoder.4",
    r"mask_downsampler\.layers\.2\.conv": "mask_downsampler.encoder.6",
    r"mask_downsampler\.layers\.2\.layer_norm": "mask_downsampler.encoder.7",
    r"mask_downsampler\.layers\.3\.conv": "mask_downsampler.encoder.9",
    r"mask_downsampler\.layers\.3\.layer_norm": "mask_downsampler.encoder.10",
    r"mask_downsampler\.final_conv": "mask_downsampler.encoder.12",
    r"^memory_encoder\.feature_projection": "memory_encoder.pix_feat_proj",
    r"^memory_encoder\.projection": "memory_encoder.out_proj",
    r"memory_fuser": "fuser",
    r"depthwise_conv": "dwconv",
    r"pointwise_conv": "pwconv",
    r"\.scale$": ".gamma",
    r"^memory_temporal_positional_encoding": "maskmem_tpos_enc",
    r"^no_memory_embedding": "no_mem_embed",
    r"^no_memory_positional_encoding": "no_mem_pos_enc",
    r"^no_object_pointer": "no_obj_ptr",
    r"^object_pointer_proj": "obj_ptr_proj",
    r"^occlusion_spatial_embedding_parameter": "no_obj_embed_spatial",
    r"^temporal_positional_encoding_projection_layer": "obj_ptr_tpos_proj",
    r"\.o_proj": ".out_proj",
    r"layer_norm": "norm",
    # Perceptrons of three layers, then those of two.
    r"(_head|_mlps\.\d|obj_ptr_proj)\.layers\.0": r"\1.layers.1",
    r"(_head|_mlps\.\d|obj_ptr_proj)\.proj_out": r"\1.layers.2",
    r"\.proj_in": ".layers.0",
    r"\.proj_out": ".layers.1",
}
# transformers stacks Meta's four point embeddings, and stores one matrix under two names.
STACKED = "prompt_encoder.point_embed.weight"
DUPLICATE = "shared_image_embedding.positional_embedding"


def meta_name(name: str) -> str:
    for pattern, replacement in RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def meta_state(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    state = {meta_name(name): tensor for name, tensor in tensors.items() if name not in (STACKED, DUPLICATE)}
    for index, row in enumerate(tensors[STACKED].split(1)):
        state[f"sam_prompt_encoder.point_embeddings.{index}.weight"] = row
    return state

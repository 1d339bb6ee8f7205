"""The values of the published config.json that the tensors' shapes do not give."""

from pydantic import AliasPath, BaseModel, Field


class Backbone(BaseModel):
    blocks_per_stage: list[int]
    num_attention_heads_per_stage: list[int]
    window_size_per_stage: list[int]
    global_attention_blocks: list[int]


class Config(BaseModel):
    backbone: Backbone = Field(validation_alias=AliasPath("vision_config", "backbone_config"))
    memory_attention_num_layers: int
    memory_attention_rope_theta: float = 10000
    max_object_pointers_in_encoder: int = Field(ge=2)
    sigmoid_scale_for_mem_enc: float
    sigmoid_bias_for_mem_enc: float

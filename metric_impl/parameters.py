"""The parameters of each evidence stage. Their values live in `protocols/*.toml`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)


class NetworkParameters(Parameters):
    engine: Literal["worldatlas", "reference"] = "worldatlas"
    # "reference" has as many mantissa bits as the network's authors use on the same device: float32 on a
    # CPU; on a GPU float16 (flow), bfloat16 (masks), or TF32 and float16 (tracks, PhyFPS).
    # "float32" also turns TF32 off.
    precision: Literal["reference", "float32"] = "reference"


class FlowParameters(NetworkParameters):
    network: Literal["sea_raft", "dis"]
    max_side: Annotated[int, Field(ge=114, le=4096)]


class MaskParameters(NetworkParameters):
    network: Literal["sam2_base_plus", "sam2_tiny"]
    image_size: Literal[256, 512, 1024]


class ContrastParameters(Parameters):
    dilation: Annotated[int, Field(ge=1, le=255)]


class TrackParameters(NetworkParameters):
    support_count: Annotated[int, Field(ge=1, le=16384)]
    target_count: Annotated[int, Field(ge=1, le=16384)]
    max_frames: Annotated[int, Field(ge=2, le=150)]
    seed: int


class PhyFpsParameters(NetworkParameters):
    resolution: Annotated[int, Field(ge=8, le=512)]
    clip_length: Annotated[int, Field(ge=2, le=128)]
    stride: Annotated[int, Field(ge=1, le=128)]
    short_clip_windows: Annotated[int, Field(ge=1, le=64)]

"""What decides SAM 2.1's masks, in whichever pass they are followed."""

from typing import Literal

from metric_impl.parameters import NetworkParameters


class MaskParameters(NetworkParameters):
    network: Literal["sam2_base_plus", "sam2_tiny"]
    image_size: Literal[192, 256, 512, 1024]

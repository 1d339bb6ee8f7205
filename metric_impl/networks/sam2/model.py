"""transformers' SAM 2 video model, corrected to give what Meta's predictor gives."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional as F
from transformers.initialization import no_init_weights
from transformers.models.sam2_video.configuration_sam2_video import Sam2VideoConfig
from transformers.models.sam2_video.modeling_sam2_video import Sam2VideoInferenceSession, Sam2VideoModel

from metric_impl.errors import CannotRun


class Model(Sam2VideoModel):
    def __init__(self, config: Sam2VideoConfig) -> None:
        super().__init__(config)
        # Under autocast, Meta keeps position encodings and mask logits in float32.
        for sines in self.vision_encoder.neck.position_encoding, self.memory_encoder.position_encoding:
            sines.register_forward_pre_hook(lambda _, inputs: (*inputs[:2], torch.float32))
        self.mask_decoder.register_forward_hook(lambda _, __, outputs: (outputs[0].float(), *outputs[1:]))

    def _single_frame_forward(self, *args: Any, **kwargs: Any) -> Any:
        # Meta takes the prompted frame's pointer from the single-mask token, not the best of three.
        if kwargs.get("input_masks") is not None:
            kwargs["multimask_output"] = False
        return super()._single_frame_forward(*args, **kwargs)

    def _use_mask_as_output(self, *args: Any, **kwargs: Any) -> Any:
        # Meta remembers the prompted frame by its upsampled logits, not by the prompt itself.
        output: Any = super()._use_mask_as_output(*args, **kwargs)
        output.high_res_masks = F.interpolate(output.pred_masks.float(), self.image_size, mode="bilinear")
        return output

    def _encode_new_memory(self, *args: Any, **kwargs: Any) -> Any:
        # Those logits go through a sigmoid, like any other frame's, not through a threshold.
        kwargs["is_mask_from_pts"] = False
        return super()._encode_new_memory(*args, **kwargs)


class Session(Sam2VideoInferenceSession):
    """Holds only what later frames will read."""

    def __init__(self, frame_count: int, device: str) -> None:
        super().__init__(
            inference_device=device,
            inference_state_device=device,
            video_storage_device=device,
            dtype=torch.float32,
        )
        self._frame_count = frame_count

    @property
    def num_frames(self) -> int:
        # It scales the pointers' ages, so it must be the clip's length and not the number of frames held.
        return self._frame_count

    def forget(self, finished: int, config: Sam2VideoConfig) -> None:
        self.processed_frames = None
        for index, outputs in self.output_dict_per_obj.items():
            self.remove_mask_inputs(index, finished)
            self.frames_tracked_per_obj[index].clear()
            tracked = outputs["non_cond_frame_outputs"]
            for name in "high_res_masks", "pred_masks":
                tracked.get(finished, {}).pop(name, None)
            for name in "maskmem_features", "maskmem_pos_enc":
                tracked.get(finished + 1 - config.num_maskmem, {}).pop(name, None)
            tracked.pop(finished + 1 - config.max_object_pointers_in_encoder, None)


def load(weights_file: Path, image_size: int) -> Model:
    """Strict and silent: unlike `from_pretrained`, it never downloads or makes up a missing tensor."""
    config_file = weights_file.with_name("config.json")
    try:
        config = _config(json.loads(config_file.read_bytes()), image_size)
        tensors = load_file(weights_file)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise CannotRun(
            f"Cannot read SAM 2.1 from {weights_file} and the config.json beside it: {error}. "
            "`worldatlas weights pull` downloads both."
        ) from error
    with no_init_weights():
        model = Model(config)
    try:
        model.load_state_dict({name: tensor.float() for name, tensor in tensors.items()}, assign=True)
    except RuntimeError as error:
        raise CannotRun(
            f"{weights_file} does not hold the model that {config_file} describes. Delete both and run "
            f"`worldatlas weights pull`. {str(error)[:400]}"
        ) from error
    model.requires_grad_(False).train(False)
    return model


def _config(settings: dict[str, Any], image_size: int) -> Sam2VideoConfig:
    settings["image_size"] = settings["prompt_encoder_config"]["image_size"] = image_size
    settings["vision_config"]["backbone_feature_sizes"] = [
        [image_size // stride] * 2 for stride in (4, 8, 16)
    ]
    settings["memory_attention_rope_feat_sizes"] = [image_size // 16] * 2
    # The published files use the older name, which logs a warning.
    if theta := settings.pop("memory_attention_rope_theta", None):
        settings["rope_parameters"] = {"rope_type": "axial", "rope_theta": theta}
    return Sam2VideoConfig(**settings)

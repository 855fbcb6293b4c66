"""The kinds of image model that can be an encoder, by the `model_type` in their config.json. No torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from visipam.errors import UserError

Colours = tuple[tuple[float, ...], tuple[float, ...]]
"""The mean and deviation of red, green and blue that a network's input is standardised by."""
IMAGENET: Colours = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_HALVES: Colours = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
_CLIP: Colours = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)


@dataclass(frozen=True)
class Architecture:
    """`network` is a class of transformers, and `norm` its last LayerNorm; a convolutional one has none.

    `colours` hold where preprocessor_config.json states none; if `colours_vary` between models of this kind, that
    file is needed. `settings` replace those of config.json, `options` go to the constructor and `arguments` to each
    call.
    """

    title: str
    network: str = ""
    norm: str = ""
    colours: Colours = IMAGENET
    settings: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    colours_vary: bool = False


_ANY_SIZE = {"interpolate_pos_encoding": True}
DINOV2 = Architecture("DINOv2")
"""It runs on our own transformer, as iBOT does."""
ARCHITECTURES = {
    "dinov2": DINOV2,
    "dinov2_with_registers": DINOV2,
    "dinov3_vit": Architecture("DINOv3", "DINOv3ViTModel", "norm"),
    "vit": Architecture(
        "ViT", "ViTModel", "layernorm", _HALVES, {}, {"add_pooling_layer": False}, _ANY_SIZE, colours_vary=True
    ),
    "vit_mae": Architecture("MAE", "ViTMAEModel", "layernorm", settings={"mask_ratio": 0.0}, arguments=_ANY_SIZE),
    **dict.fromkeys(
        ("clip", "clip_vision_model"),
        Architecture("CLIP", "CLIPVisionModel", "post_layernorm", _CLIP, arguments=_ANY_SIZE),
    ),
    "resnet": Architecture("ResNet", "ResNetModel"),
}


def architecture(name: str, config: Mapping[str, Any]) -> Architecture:
    kind = config.get("model_type")
    if not isinstance(kind, str) or kind not in ARCHITECTURES:
        titles = ", ".join(dict.fromkeys(each.title for each in ARCHITECTURES.values()))
        raise UserError(f"{name} holds a model of type {kind}. An encoder is one of {titles}, in transformers' format.")
    return ARCHITECTURES[kind]

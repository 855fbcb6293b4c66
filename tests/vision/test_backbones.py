"""Every architecture behind the encoder protocol, on tiny networks that the tests save."""

import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from visipam.errors import UserError
from visipam.vision.architectures import ARCHITECTURES, DINOV2
from visipam.vision.pictures import load_encoder

SHAPE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
VIT = SHAPE | {"patch_size": 16, "image_size": 64}
PUBLISHED_AS = {
    "vit": ("ViTForImageClassification", VIT),
    "vit_mae": ("ViTMAEForPreTraining", VIT | {"decoder_num_hidden_layers": 1}),
    "dinov3_vit": ("DINOv3ViTModel", VIT | {"num_register_tokens": 4}),
    "clip": ("CLIPModel", {"vision_config": VIT, "text_config": SHAPE}),
    "clip_vision_model": ("CLIPVisionModelWithProjection", VIT),
    "resnet": (
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [8, 16, 24, 32], "depths": [1] * 4},
    ),
}


def saved(kind, folder):
    torch.manual_seed(0)
    network = getattr(transformers, PUBLISHED_AS[kind][0])
    model = network(network.config_class(**PUBLISHED_AS[kind][1])).eval()
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text("{}")
    return model


@pytest.mark.parametrize("kind", [kind for kind, each in ARCHITECTURES.items() if each is not DINOV2])
def test_features_lie_where_the_picture_has_them_at_any_size(kind, tmp_path):
    saved(kind, tmp_path)
    encoder = load_encoder(tmp_path, dtype=torch.float32)
    pixels = torch.full((2, 112, 176, 3), 128, dtype=torch.uint8)
    pixels[1, 64:80, 96:112] = 255
    layers = encoder.features(pixels, range(encoder.depth))
    assert layers.shape == (2, 7, 11, encoder.depth * encoder.width)
    for layer in layers.split(encoder.width, -1)[:3]:
        assert divmod(int((layer[1] - layer[0]).norm(dim=-1).argmax()), 11) == (4, 6)
    assert_close(encoder.features(pixels[1:]), layers[1:, ..., -encoder.width :], atol=1e-4, rtol=1e-4)


def test_the_last_layer_is_the_networks_own_output_on_its_own_colours(tmp_path):
    model = saved("dinov3_vit", tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.1, 0.2, 0.3], "image_std": [1, 2, 4]}')
    pixels = torch.randint(256, (1, 32, 48, 3), dtype=torch.uint8)
    image = ((pixels / 255 - torch.tensor([0.1, 0.2, 0.3])) / torch.tensor([1, 2, 4])).permute(0, 3, 1, 2)
    found = load_encoder(tmp_path, dtype=torch.float32).features(pixels)
    assert_close(found.flatten(1, 2), model(image).last_hidden_state[:, 5:].detach())


def test_a_vits_colours_are_not_guessed(tmp_path):
    saved("vit", tmp_path)
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.raises(UserError, match=r"no preprocessor_config\.json"):
        load_encoder(tmp_path)


def test_no_code_that_comes_with_a_model_is_run(tmp_path):
    saved("vit", tmp_path)
    (tmp_path / "own.py").write_text("raise SystemExit")
    config = json.loads((tmp_path / "config.json").read_text()) | {"auto_map": {"AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert load_encoder(tmp_path).depth == 3
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(UserError, match=r"of type own\. An encoder is one of DINOv2, DINOv3, ViT, MAE, CLIP, ResNet"):
        load_encoder(tmp_path)


def test_a_missing_tensor_is_not_made_up(tmp_path):
    saved("vit", tmp_path)
    tensors = load_file(tmp_path / "model.safetensors")
    save_file({key: value for key, value in tensors.items() if "cls_token" not in key}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match=r"damaged.*cls_token"):
        load_encoder(tmp_path)

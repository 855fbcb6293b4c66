"""The rival DIY-SC, on a tiny DINOv2 with random weights."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from scipy.io import savemat

from visipam.models.rivals import diy_sc


@pytest.fixture
def adapter(tmp_path):
    random, state = torch.Generator().manual_seed(0), {}
    for name, side in (("conv1", 1), ("conv2", 3), ("conv3", 1)):
        state[f"{name}.weight"] = torch.randn(64, 64, side, side, generator=random)
        state |= {f"{name}.norm.{part}": 0.01 * torch.randn(64, generator=random) for part in ("weight", "bias")}
    save_file(state, tmp_path / "adapter.safetensors")
    return tmp_path / "adapter.safetensors"


def test_it_is_scored_beside_ours_on_the_first_photos_of_a_set(cli, adapter, spotted, tiny, tmp_path, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    network = Dinov2Model(Dinov2Config(hidden_size=64, num_hidden_layers=1, num_attention_heads=2))
    network.save_pretrained(tmp_path / "facebook" / "dinov2-base")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(diy_sc, "SIDE", 280)
    monkeypatch.setattr("visipam.evaluation.benchmarks.photos.free.PHOTOS_A_SET", 2)
    (folder := tmp_path / "duck(S)").mkdir()
    for number in range(3):
        picture, points = spotted(number)
        Image.fromarray(picture.pixels).save(folder / f"{number}.png")
        savemat(folder / f"{number}.mat", {"pts_coord": points.T + 0.5})
    command = "benchmark", "photos", folder, "--free", "--sets", "--encoder", tiny, "--adapter", adapter
    rows = {row["model"]: row for row in cli(*command, "--json").json["rows"]}
    assert (rows["diy-sc"]["column"], rows["diy-sc"]["pairs"]) == ("ducks (development)", 2)
    assert rows["diy-sc"]["percent"] >= 80
    gain = rows["visipam-dense"]["percent"] - rows["diy-sc"]["percent"]
    assert rows["gain-over-diy-sc"]["percent"] == pytest.approx(gain)
    shutil.copy(folder / "0.png", adapter)
    assert "is not DIY-SC's adapter" in cli(*command).err


def test_the_adapter_is_a_residual_block_of_normalised_convolutions(adapter):
    from safetensors.torch import load_file

    state, layers = load_file(adapter), []
    for name, side in (("conv1", 1), ("conv2", 3), ("conv3", 1)):
        convolution, norm = torch.nn.Conv2d(64, 64, side, padding=side // 2, bias=False), torch.nn.GroupNorm(32, 64)
        convolution.load_state_dict({"weight": state[f"{name}.weight"]})
        norm.load_state_dict({part: state[f"{name}.norm.{part}"] for part in ("weight", "bias")})
        layers += [convolution, norm, torch.nn.ReLU()]
    grid = torch.randn(1, 64, 5, 7)
    expected = (grid + torch.nn.Sequential(*layers[:-1])(grid)).relu().detach()
    np.testing.assert_allclose(diy_sc.adapted(grid, adapter), expected, atol=1e-6)

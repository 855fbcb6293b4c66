import pytest
import torch

from visipam import UserError, device


@pytest.fixture
def old_card(monkeypatch):
    """A card that torch lists, and has no kernels for."""

    def no_kernels(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")

    monkeypatch.delenv(device.VARIABLE, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernels)
    monkeypatch.setattr(device, "note", device.note.__wrapped__)
    monkeypatch.setattr(device, "_fault", device._fault.__wrapped__)


def test_a_card_with_no_kernels_is_passed_over_with_a_note(old_card, caplog):
    assert device.device().type == "cpu"
    assert "no kernel image" in caplog.text


def test_asking_for_that_card_gets_one_line(old_card, monkeypatch):
    monkeypatch.setenv(device.VARIABLE, "cuda")
    with pytest.raises(UserError, match=r"can't compute on cuda: CUDA error: no kernel .* device$"):
        device.device()


def test_apples_gpu_is_taken_by_name_alone(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(device, "_fault", lambda name: None)
    monkeypatch.delenv(device.VARIABLE, raising=False)
    assert device.device().type != "mps"
    monkeypatch.setenv(device.VARIABLE, "MPS")
    assert device.device().type == "mps"


@pytest.mark.parametrize(
    ("printed", "cuda", "words"),
    [
        ("echo RTX 4060", None, "built for processors alone. To use the RTX 4060"),
        ("echo RTX 4060", "13.0", "driver of the RTX 4060 may be too old for CUDA 13.0"),
        ("echo No devices were found; exit 6", None, None),
    ],
)
def test_a_card_that_only_the_driver_lists_is_named(printed, cuda, words, tmp_path, monkeypatch):
    (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{printed}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    note = device.note.__wrapped__()
    assert words in note if words else note is None

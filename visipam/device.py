"""Which device torch computes on."""

from __future__ import annotations

import functools
import logging
import os
import shutil
import subprocess
from typing import TYPE_CHECKING

from visipam.errors import UserError

if TYPE_CHECKING:
    import numpy as np
    import torch

VARIABLE = "VISIPAM_DEVICE"


def device() -> torch.device:
    """The device that `VISIPAM_DEVICE` (or `--device`) names; else CUDA where it works; else the processor."""
    import torch

    name = asked()
    if not name:
        return torch.device("cuda" if torch.cuda.is_available() and not note() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    known = ["cpu", *(["cuda"] if gpus else []), *gpus, *(["mps"] if torch.backends.mps.is_available() else [])]
    if name not in known:
        raise UserError(f"There is no device {name!r} on this machine. Choose from: {', '.join(known)}.")
    if name != "cpu" and (fault := _fault(name)):
        raise UserError(f"This build of torch can't compute on {name}: {fault}")
    return torch.device(name)


@functools.cache
def note() -> str | None:
    """Why the machine's graphics card is passed over, if it is. It is logged once."""
    import torch

    if not (fault := _fault("cuda") if torch.cuda.is_available() else _unseen_card()):
        return None
    words = f"The graphics card can't be used with this build of torch, so the processor is. {fault}"
    logging.getLogger("visipam").warning(words)
    return words


def _unseen_card() -> str | None:
    """NVIDIA's driver may list a card that torch does not. One that the user has hidden is not mentioned."""
    import torch

    if "CUDA_VISIBLE_DEVICES" in os.environ or not (program := shutil.which("nvidia-smi")):
        return None
    try:
        listed = subprocess.check_output([program, "--query-gpu=name", "--format=csv,noheader"], text=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    if not (card := listed.strip().partition("\n")[0]):
        return None
    if torch.version.cuda:
        return f"The driver of the {card} may be too old for CUDA {torch.version.cuda}, for which torch was built."
    return f"torch {torch.__version__} is built for processors alone. To use the {card}, see pytorch.org/get-started."


@functools.cache
def _fault(name: str) -> str | None:
    """`torch.cuda.is_available()` is true even of a card that the build has no kernels for, so try one."""
    import torch

    try:
        torch.ones(2, device=name).exp().sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None


def precise(values: torch.Tensor) -> torch.Tensor:
    """In float64, except on Apple's GPUs, which have none."""
    return values.float() if values.device.type == "mps" else values.double()


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulating it is slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def on_device(values: np.ndarray) -> torch.Tensor:
    """A float32 copy."""
    import torch

    return torch.tensor(values.astype("float32", order="C", copy=False), device=device())


def asked() -> str:
    """The device that the user named, if any. It stands for the device in a cache key, and needs no torch."""
    return os.environ.get(VARIABLE, "").strip().lower()

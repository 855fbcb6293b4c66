"""No Apple GPU is at hand, so the operations that the models call are read against torch's own list of its kernels."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torchgen
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

import visipam
from visipam import parallel
from visipam.stimuli.objects import generate


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.names.add(operation.name().removeprefix("aten::"))
        if not torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), "CompositeImplicitAutograd"):
            return operation(*args, **(kwargs or {}))
        with self:  # so that the operations which it is made of are recorded too
            return operation.decompose(*args, **(kwargs or {}))


@pytest.fixture(scope="module")
def lacking():
    """The operations that have a kernel for processors, but neither one for Apple's GPUs nor one for every device."""
    listing = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {each["func"].partition("(")[0]: each for each in yaml.load(listing.read_bytes(), yaml.CSafeLoader)}

    def devices(entry):
        own = {name for names in entry.get("dispatch", ()) for name in names.split(", ")}
        return own | (devices(entries[entry["structured_delegate"]]) if "structured_delegate" in entry else set())

    return {
        name
        for name, entry in entries.items()
        if "CPU" in (own := devices(entry)) and not any(each.startswith(("MPS", "Composite")) for each in own)
    }


def test_an_operation_that_apples_gpus_lack_is_noticed(lacking):
    with Recorder() as recorded, torch.inference_mode():
        torch.linalg.eig(torch.eye(3))
    assert recorded.names & lacking == {"linalg_eig"}


def test_every_operation_of_the_models_has_a_kernel_for_apples_gpus(lacking, monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "together", lambda jobs, *_, **__: [job() for job in jobs])  # it records one thread
    monkeypatch.setattr("visipam.paths.cache_dir", lambda: tmp_path)
    shapes = [generate(kind, seed=4071).shape for kind in ("horse", "dog")]
    pictures = [visipam.View(shape, visipam.Camera(240, 20)).picture for shape in shapes]
    parts = np.random.default_rng(0).uniform(250, 400, (2, 5, 2))
    with Recorder() as recorded:
        for model in ("visipam-2023", "visipam-surface"):
            visipam.map_markers(*shapes, shapes[0].vertices[:1], model)
        visipam.map_markers(*pictures, [(400, 300)])
        for model in ("visipam-dense", "visipam-2022"):
            visipam.match_parts(pictures[0], parts[0], pictures[1], parts[1], model=model)
    assert {"bmm", "gelu", "topk"} <= recorded.names
    processor_only = {"_scaled_dot_product_flash_attention_for_cpu"}  # torch chooses another on any other device
    assert recorded.names & lacking <= processor_only

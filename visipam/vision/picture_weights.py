"""Where a picture encoder's weights are, and what they are. Nothing here imports torch."""

import contextlib
import hashlib
import io
import json
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from visipam import cache, paths
from visipam.errors import UserError
from visipam.progress import Progress, silent
from visipam.vision.architectures import ARCHITECTURES, DINOV2, Colours, architecture

DEFAULT = "facebook/dinov2-small"
VARIABLE = "VISIPAM_ENCODER"
CONFIG, TENSORS, PREPROCESSOR = "config.json", "model.safetensors", "preprocessor_config.json"
CHECKPOINT_SUFFIXES = (".pth", ".pt", ".ckpt")

Check = Callable[[str, dict[str, Any]], object]
"""Given a model's name and configuration, it raises a `UserError` if the model would be of no use."""


@dataclass(frozen=True)
class EncoderWeights:
    """A `file` of tensors with its `config`, or an iBOT checkpoint, which has none. `digest` hashes their content."""

    name: str
    file: Path
    config: Path | None
    digest: str

    @property
    def given(self) -> str:
        """What to pass as an encoder's name to get these weights."""
        return self.name if self.config else str(self.file)

    @property
    def with_training(self) -> str:
        """`digest`, with the body map that the user has trained for these weights."""
        own = (paths.data_dir() / "body-maps").glob(f"{self.digest}.*")
        return cache.digest(self.digest, [file.read_bytes() for file in own])

    def settings(self) -> dict[str, Any]:
        return _settings(self.config) if self.config else {}

    def colours(self, usual: Colours) -> Colours:
        """The mean and deviation that the network was trained with, where the weights say."""
        file = self.file.with_name(PREPROCESSOR)
        if not file.is_file() and ARCHITECTURES.get(str(self.settings().get("model_type")), DINOV2).colours_vary:
            raise UserError(
                f"{self.name} has no {PREPROCESSOR}, which says how its colours were scaled in training. Models of "
                f"this kind differ in that. Put the file in {file.parent}, with the model's image_mean and image_std."
            )
        stored = _settings(file) if file.is_file() else {}
        if stored.get("do_normalize") is False:
            return (0.0,), (1.0,)
        return stored.get("image_mean") or usual[0], stored.get("image_std") or usual[1]


def encoder_name(name: str | Path | None = None) -> str:
    """The encoder meant: the one named, else `VISIPAM_ENCODER`, else DINOv2-small."""
    return str(name or os.environ.get(VARIABLE) or DEFAULT)


def on_disk(name: str | Path | None = None) -> EncoderWeights | None:
    """An encoder's weights, or None if they are yet to be downloaded. It never touches the network."""
    name = encoder_name(name)
    path = Path(name).expanduser()
    if path.is_file():
        if path.name in (CONFIG, TENSORS):
            return _folder(name, path.parent)
        return EncoderWeights(f"iBOT ({path.name})", path, None, _digest(path))
    if path.is_dir():
        return _folder(name, path)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) or path.suffix in CHECKPOINT_SUFFIXES:
        raise UserError(
            f"There is no encoder at {name}. Give a name on huggingface.co such as {DEFAULT}, a folder that holds "
            f"{CONFIG} and {TENSORS}, or iBOT's checkpoint_teacher.pth from github.com/bytedance/ibot."
        )
    from huggingface_hub import try_to_load_from_cache

    for store in (_downloads(), None):  # None is the cache that other Hugging Face programs share
        found = [try_to_load_from_cache(name, file, cache_dir=store) for file in (CONFIG, TENSORS)]
        if all(isinstance(file, str) for file in found):
            return _folder(name, Path(str(found[0])).parent)
    return None


def fetch(name: str | Path | None = None, progress: Progress = silent, check: Check = architecture) -> EncoderWeights:
    """An encoder's weights, downloaded from huggingface.co if they are not on disk and its configuration passes."""
    name = encoder_name(name)
    return on_disk(name) or _download(name, progress, check)


def _downloads() -> Path:
    return paths.data_dir() / "encoders"


def _folder(name: str, folder: Path) -> EncoderWeights:
    if missing := [file for file in (CONFIG, TENSORS) if not (folder / file).is_file()]:
        raise UserError(
            f"{folder} has no {missing[0]}. Copy it from the model's page, such as huggingface.co/{DEFAULT}."
        )
    small = [folder / file for file in (CONFIG, PREPROCESSOR)[: 1 + _has_own_colours(_settings(folder / CONFIG))]]
    digest = cache.digest(_digest(folder / TENSORS), *(file.read_bytes() for file in small if file.is_file()))
    return EncoderWeights(name, folder / TENSORS, folder / CONFIG, digest)


def _has_own_colours(settings: dict[str, Any]) -> bool:
    """Whether its preprocessor_config.json is read."""
    return ARCHITECTURES.get(str(settings.get("model_type")), DINOV2) is not DINOV2


def _settings(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (TypeError, ValueError) as error:
        raise UserError(f"{file} is damaged ({error}). Download it again.") from None


def _digest(path: Path) -> str:
    """A hash of the file's content, which is read again only when the file has changed."""

    def compute() -> cache.Arrays:
        with path.open("rb") as file:
            return {"digest": np.array(hashlib.file_digest(file, "sha256").hexdigest()[:32])}

    status = path.stat()
    key = (str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return str(cache.cached("weights", key, compute)["digest"])


def _download(name: str, progress: Progress, check: Check) -> EncoderWeights:
    import huggingface_hub as hub
    from tqdm import tqdm

    step = f"Downloading {name}"

    class Bar(tqdm):
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> bool:
            progress(self.n / (self.total or float("inf")), step)
            return True

    progress(0, step)
    try:
        # One quick question first, since a download retries for half a minute before it admits to having no network.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, TENSORS), timeout=15)
        with tempfile.TemporaryDirectory() as scratch:
            config = hub.hf_hub_download(name, CONFIG, local_dir=scratch, cache_dir=scratch, tqdm_class=Bar)
            check(name, settings := _settings(Path(config)))
        with contextlib.suppress(hub.errors.RemoteEntryNotFoundError):
            if _has_own_colours(settings):
                hub.hf_hub_download(name, PREPROCESSOR, cache_dir=_downloads(), tqdm_class=Bar)
        files = [hub.hf_hub_download(name, file, cache_dir=_downloads(), tqdm_class=Bar) for file in (CONFIG, TENSORS)]
    except UserError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        raise UserError(
            f"Could not download {name} from huggingface.co ({type(error).__name__}). Check the name and the network. "
            f"The model must have a {TENSORS}; if it has terms, accept them there and run `hf auth login`. "
            f"Or copy {CONFIG}, {PREPROCESSOR} and {TENSORS} from huggingface.co/{name} into a folder, and name that "
            f"folder with --encoder or {VARIABLE}, or after features:."
        ) from error
    return _folder(name, Path(files[0]).parent)

"""Where on a four-legged body each place in a picture lies: a small network over the encoder's tokens.

It is trained on rendered animals alone. Its attention across the whole animal is what tells a left leg from a right.
"""

from __future__ import annotations

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional as F

from visipam import paths
from visipam.cache.memory import memoized
from visipam.errors import UserError

BUNDLED = Path(__file__).parent / "weights" / "body-map.safetensors"
VERSION = 1
_LIMBS = [f"{end}_{joint}" for end in ("front", "rear") for joint in ("elbow", "knee", "shin", "foot")]
_PAIRED = ("eye", "ear", "earbase", "shoulder", "hip", "flank", *_LIMBS)
_MIDLINE = ("nose", "head", "chin", "throat", "neck", "chest", "front_spine", "spine", "rear_spine", "belly")
LANDMARKS = (*(f"{side}_{name}" for side in ("left", "right") for name in _PAIRED), *_MIDLINE, "tailbase", "tail")
CONTEXT = 256
"""How many of an object's places the others are read against."""
_WIDTH, _DEPTH, _HEAD = 128, 3, 32
_WAVES, _TURNS = (1.5, 3, 6, 12), (1, 2, 4, 8)
"""Frequencies: of a place's own code, and of the rotations by which attention sees offsets."""
_GAIN, _CENTRING = 28, 0.5


class BodyMap(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.look, self.place = nn.Linear(features, _WIDTH), nn.Linear(2 + 4 * len(_WAVES), _WIDTH)
        self.blocks = nn.ModuleList(_Block() for _ in range(_DEPTH))
        self.out = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, len(LANDMARKS) + 2))

    def forward(self, tokens: Tensor, places: Tensor, context: int) -> Tensor:
        """(B, N, L + 2) logits: of the landmarks, of "no such animal", and of being on the body's left.

        tokens: (B, N, 3·D) from `standardised`. places: (B, N, 2). All attend to the first `context` alone.
        """
        waves, turns = (places[..., None] * places.new_tensor(rates) for rates in (_WAVES, _TURNS))
        state = self.look(tokens) + self.place(torch.cat([places, waves.sin().flatten(2), waves.cos().flatten(2)], 2))
        for block in self.blocks:
            state = block(state, turns.flatten(2)[:, None], context)
        return self.out(state).float()

    @torch.no_grad()
    def read(self, features: Tensor, pixels: Tensor, context: int) -> Tensor:
        """(N, L + 2): the square roots of the landmarks' shares, the root of the share of "no such animal",
        and from −1 to 1 how surely each place is on the left.

        features: (N, 3·D): what the mirror leaves alone, what it reverses, and the first again from an earlier layer.
        pixels: (N, 2). The first `context` rows are spread over the object.
        """
        low, high = pixels[:context].aminmax(dim=0)
        places = (2 * pixels - low - high) / (high - low).max().clamp(min=1e-6)
        seen = standardised(features[None], context), places[None]
        both = (torch.cat(each) for each in zip(seen, mirrored(*seen), strict=True))
        plain, other = self(*both, context)
        logits = (plain[:, :-1] + swapped(other[:, :-1])) / 2
        return torch.cat([logits.softmax(1).sqrt(), ((plain[:, -1:] - other[:, -1:]) / 2).tanh()], 1)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.asking = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.told = nn.Linear(_WIDTH, _WIDTH)
        self.mix = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, state: Tensor, angles: Tensor, context: int) -> Tensor:
        def turned(vectors: Tensor) -> Tensor:
            x, y, rest = vectors.tensor_split([angles.shape[-1], 2 * angles.shape[-1]], -1)
            return torch.cat([x * angles.cos() - y * angles.sin(), x * angles.sin() + y * angles.cos(), rest], -1)

        queries, keys, values = self.asking(state).unflatten(2, (3, -1, _HEAD)).permute(2, 0, 3, 1, 4)
        heard = (turned(queries) * _HEAD**-0.5 @ turned(keys)[:, :, :context].mT).softmax(-1) @ values[:, :, :context]
        state = state + self.told(heard.transpose(1, 2).flatten(2))
        return state + self.mix(state)


def standardised(features: Tensor, context: int) -> Tensor:
    """(B, N, 3·D) at one scale, and partly centred on the object, which makes a render more like a photo."""
    kind, side, look = features.chunk(3, -1)
    length = kind.norm(dim=-1, keepdim=True).clamp(min=1e-6)
    kind, side, look = kind / length, side / length, F.normalize(look, dim=-1)
    kind, look = (each - _CENTRING * each[:, :context].mean(1, keepdim=True) for each in (kind, look))
    return _GAIN * torch.cat([kind, side, look], -1)


def mirrored(tokens: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    kind, side, look = tokens.chunk(3, -1)
    return torch.cat([kind, -side, look], -1), places * places.new_tensor([-1, 1])


def swapped(values: Tensor) -> Tensor:
    """With the left landmarks and the right ones changed over, along the last axis."""
    left, right, rest = values.tensor_split([len(_PAIRED), 2 * len(_PAIRED)], -1)
    return torch.cat([right, left, rest], -1)


def path(digest: str) -> Path:
    """Where a user's own is kept, for the encoder whose weights have this digest."""
    return paths.data_dir() / "body-maps" / f"{digest}.safetensors"


def to_bytes(network: BodyMap, digest: str) -> bytes:
    state = {name: values.half().cpu() for name, values in network.state_dict().items()}
    return save(state | {"version": torch.tensor(VERSION), "encoder": torch.tensor(list(bytes.fromhex(digest)))})


def for_encoder(digest: str, device: torch.device) -> tuple[BodyMap, bytes] | None:
    """The user's own for these weights, else the bundled one if it fits; with its file's content, for cache keys."""
    for file in filter(Path.is_file, (path(digest), BUNDLED)):
        network, encoder, data = _loaded(file, file.stat().st_mtime_ns, device)
        if encoder == digest:
            return network, data
    return None


@memoized
def _loaded(file: Path, changed: int, device: torch.device) -> tuple[BodyMap, str, bytes]:
    try:
        state = load(data := file.read_bytes())
        if (version := int(state.pop("version"))) > VERSION:
            raise UserError(f"{file} has format version {version}. Upgrade visiPAM to read it.")
        encoder = bytes(state.pop("encoder").tolist()).hex()
        with torch.random.fork_rng(devices=[]):
            network = BodyMap(state["look.weight"].shape[1])
        network.load_state_dict(state)
    except (SafetensorError, LookupError, RuntimeError, ValueError):
        raise UserError(f"{file} is damaged. Delete it, or run `visipam train body-map` again.") from None
    return network.to(device).eval(), encoder, data

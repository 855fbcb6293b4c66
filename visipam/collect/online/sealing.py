"""Recruitment ids in files that may be public: the page seals them with a public key, and only the study opens them.

The page makes a key pair of its own, agrees on a secret with the study's key (ECDH on P-256), stretches it with
HKDF-SHA-256 and encrypts with AES-GCM. `static/sealing.js` is the other half.
"""

import base64
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from visipam.io import files

_POINT_BYTES = 65
_NONCE = bytes(12)
"""Each message has a key of its own, so one nonce serves."""


class Key:
    def __init__(self, file: Path) -> None:
        with files.naming(file):
            private = serialization.load_pem_private_key(file.read_bytes(), None)
            if not isinstance(private, ec.EllipticCurvePrivateKey):
                raise ValueError("it is not visiPAM's key")
        self._private = private

    @classmethod
    def made(cls, file: Path) -> "Key":
        """The key in `file`, which is written if it is not there yet."""
        file.parent.mkdir(exist_ok=True)
        with files.locked(file):
            if not file.exists():
                form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
                files.write(file, ec.generate_private_key(ec.SECP256R1()).private_bytes(*form))
        return cls(file)

    @property
    def public(self) -> str:
        form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        return base64.b64encode(self._private.public_key().public_bytes(*form)).decode()

    def opened(self, sealed: str) -> bytes | None:
        """None if it was sealed for another key, or has been altered."""
        try:
            data = base64.b64decode(sealed)
            theirs = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data[:_POINT_BYTES])
            secret = HKDF(hashes.SHA256(), 32, None, b"visipam").derive(self._private.exchange(ec.ECDH(), theirs))
            return AESGCM(secret).decrypt(_NONCE, data[_POINT_BYTES:], None)
        except (ValueError, InvalidTag):
            return None

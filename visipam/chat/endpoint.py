"""Requests to an OpenAI-compatible endpoint, within its rate limits. The key goes only into their header."""

import base64
import contextlib
import email.utils
import ipaddress
import itertools
import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from visipam.errors import UserError

KEY_VARIABLE = "OPENAI_API_KEY"
FIRST_WAIT, LONGEST_WAIT = 1.0, 600.0
"""Seconds. A wait doubles with each try, unless the server says how long it is."""
_TRIES, _TRIES_TO_CONNECT, _PATIENCE_SECONDS = 8, 3, 600
_OURS = ("model", "messages", "stream", "n")


class Stopped(UserError):
    """The user, or a fault in another request, ended the run."""


def checked(address: str) -> str:
    """The base address, as in http://localhost:8000/v1. It is saved and shown, so it may hold no secret."""
    try:
        parts = urlsplit(address.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not address.strip().isprintable():
        raise UserError(
            "The endpoint must be an address such as https://api.openai.com/v1 or http://localhost:8000/v1."
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UserError(f"The endpoint may hold no password and no ?parameters. Put the key in {KEY_VARIABLE}.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


class Endpoint:
    """Threads may share it. When the server tells one of them to wait, they all do."""

    def __init__(self, address: str, key_variable: str | None = None, per_minute: float | None = None) -> None:
        """`KEY_VARIABLE`'s key never crosses a network unencrypted, unless that variable is named here."""
        self.address, self.stop = checked(address), threading.Event()
        self._gap, self._next, self._turn = 60 / per_minute if per_minute else 0, 0.0, threading.Lock()
        host = str(urlsplit(self.address).hostname)
        self._local = host == "localhost"
        with contextlib.suppress(ValueError):
            self._local = ipaddress.ip_address(host).is_loopback
        if key_variable and not os.environ.get(key_variable):
            raise UserError("The environment has no variable of that name. Give the variable's name, not the key.")
        private = self._local or self.address.startswith("https:")
        self._variable = key_variable or (KEY_VARIABLE if private else "")
        self._key = os.environ.get(self._variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"{self._variable} holds characters that no key has.")
        self._client: Any = None

    @property
    def words(self) -> str:
        return f"{self.address}, with {f'the key in {self._variable}' if self._key else 'no key'}"

    def send(self, model: str, text: str, pictures: Sequence[bytes], options: Mapping[str, Any]) -> dict[str, Any]:
        """The `reply` as text, its `finish_reason`, the `served_model`'s own name, and the `usage` of tokens."""
        import openai

        if taken := [name for name in options if name in _OURS]:
            raise UserError(f"The request's {taken[0]} can't be set.")
        urls = [f"data:image/png;base64,{base64.b64encode(picture).decode()}" for picture in pictures]
        content = [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": text}]
        request = {"model": model, "messages": [{"role": "user", "content": content}], "extra_body": dict(options)}
        for tries in itertools.count(1):
            self._wait_for_turn()
            try:
                return self._read(self._connected().chat.completions.with_raw_response.create(**request).http_response)
            except openai.APIStatusError as error:
                passing = error.status_code in (408, 409, 429) or error.status_code >= 500
                wait = _asked_wait(error.response.headers) or FIRST_WAIT * 2 ** (tries - 1)
                if not passing or error.code == "insufficient_quota" or tries == _TRIES or wait > LONGEST_WAIT:
                    raise self._refused(error.status_code, error.response.text) from None
            except openai.APITimeoutError:  # the request may have been billed, so it is not repeated unasked
                raise UserError(f"{self.address} did not answer in time.") from None
            except openai.APIConnectionError:
                if tries >= _TRIES_TO_CONNECT:
                    raise UserError(f"Could not reach {self.address}. Check the address, and that it runs.") from None
                wait = FIRST_WAIT * tries
            with self._turn:
                self._next = max(self._next, time.monotonic() + wait)
        raise AssertionError

    def _connected(self) -> Any:
        import openai

        with self._turn:
            self._client = self._client or openai.OpenAI(
                base_url=self.address,
                api_key=self._key or "none",
                max_retries=0,  # its own retries would neither pause the other threads nor stop when asked
                timeout=openai.Timeout(_PATIENCE_SECONDS, connect=10),
                http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not self._local),
            )
        return self._client

    def _wait_for_turn(self) -> None:
        while not self.stop.is_set():
            with self._turn:
                if (wait := self._next - time.monotonic()) <= 0:
                    self._next = time.monotonic() + self._gap
                    return
            self.stop.wait(wait)
        raise Stopped("The run was stopped.")

    def _read(self, response: Any) -> dict[str, Any]:
        try:
            body = response.json()
            message = (first := body["choices"][0])["message"]
            said = message.get("content") or message.get("refusal") or ""
            said = said if isinstance(said, str) else "".join(part.get("text", "") for part in said)
            texts = {"reply": said, "finish_reason": first.get("finish_reason"), "served_model": body.get("model")}
            usage = {name: count for name, count in (body.get("usage") or {}).items() if isinstance(count, int)}
        except (ValueError, LookupError, TypeError, AttributeError):
            sent = self._excerpt(response.text)
            raise UserError(f"{self.address} sent no chat completion. Does it need /v1? It sent: {sent}") from None
        return {name: self._without_key(str(text or "")) for name, text in texts.items()} | {"usage": usage}

    def _refused(self, status: int, body: str) -> UserError:
        if status in (401, 403):  # the body may quote a part of the key
            return UserError(f"{self.words}, refused the request (HTTP {status}). Check the key and the model's name.")
        hint = " Check the model's name, and whether the address needs /v1." * (status == 404)
        return UserError(f"{self.address} answered HTTP {status}: {self._excerpt(body)}.{hint}")

    def _excerpt(self, body: str) -> str:
        return "".join(each if each.isprintable() else " " for each in self._without_key(body)[:300]).strip()

    def _without_key(self, text: str) -> str:
        """A local server's key may be a word such as `1` or `none`, which a reply could hold by chance."""
        text = text.encode(errors="replace").decode()
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    """In seconds. Retry-After is those, or a date."""
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None

"""One download, with retries. requests carries its own certificates, which Python on a Mac may lack."""

from time import sleep

from visipam.errors import UserError
from visipam.progress import Progress

TRIES = 5
LONGEST_WAIT_S = 120
_FIRST_WAIT_S = 1
_TIMEOUT_S = 30
_BUSY = (429, 500, 502, 503, 504)
_OVERRUN = 10
"""A reply may be this many times its expected size."""


def download(url: str, what: str, about: int, progress: Progress) -> bytes:
    """The content at `url`, which is `about` so many bytes. A busy server is asked again when it says to."""
    import requests
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    for attempt in range(1, TRIES + 1):
        wait = _FIRST_WAIT_S * 2.0 ** (attempt - 1)
        try:
            with requests.get(url, stream=True, timeout=_TIMEOUT_S) as reply:
                if reply.ok:
                    content, size = bytearray(), int(reply.headers.get("Content-Length") or about)
                    for chunk in reply.iter_content(1 << 18):
                        content += chunk
                        if len(content) > _OVERRUN * about:
                            raise UserError(f"Could not download {what}: the reply is far larger than it should be.")
                        progress(min(len(content) / size, 1), f"Downloading {what}")
                    return bytes(content)
                cause, retry_after = f"the server answered {reply.status_code}", reply.headers.get("Retry-After")
                if not retry_after and reply.status_code not in _BUSY:
                    break
                wait = Retry().parse_retry_after(retry_after) if retry_after else wait
        except InvalidHeader:
            pass
        except (requests.exceptions.ChunkedEncodingError, requests.ReadTimeout):
            cause = "the connection broke"
        except requests.RequestException as error:
            cause = f"no connection: {type(error).__name__}"
            if attempt > 1:  # an unplugged machine should hear so quickly
                break
        if wait > LONGEST_WAIT_S:
            raise UserError(f"Could not download {what}: the server is busy. Try again in {wait / 60:.0f} minutes.")
        if attempt < TRIES:
            progress(0, f"Waiting {wait:.0f} s to ask for {what} again")
            sleep(wait)
    raise UserError(f"Could not download {what} ({cause}). Check the network and try again. Its address is {url}")

"""A stand-in on loopback for a chat model's endpoint. It finds the red marker in the first picture, and says where."""

import base64
import contextlib
import http.server
import io
import json
import threading
import time
from types import SimpleNamespace

import numpy as np
from PIL import Image


def red_spot(request):
    """In shares of the picture."""
    pixels = np.asarray(request.pictures[0].convert("RGB"), int)
    return (np.argwhere((pixels == (224, 36, 36)).all(-1)).mean(0)[::-1] + 0.5) / request.pictures[0].size


def in_pixels(request):
    return "{:.1f}, {:.1f}".format(*red_spot(request) * request.pictures[0].size)


@contextlib.contextmanager
def chatting(answer=in_pixels):
    """`answer` gives a reply's text, or a status with its headers and body. `requests` has all that came."""
    state = SimpleNamespace(answer=answer, requests=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            *images, words = body["messages"][0]["content"]
            pictures = [Image.open(io.BytesIO(base64.b64decode(each["image_url"]["url"][22:]))) for each in images]
            seen = {"key": self.headers["Authorization"], "path": self.path, "time": time.monotonic()}
            state.requests.append(request := SimpleNamespace(body=body, text=words["text"], pictures=pictures, **seen))
            if isinstance(said := state.answer(request), str):
                choice = {"index": 0, "message": {"role": "assistant", "content": said}, "finish_reason": "stop"}
                said = 200, {}, {"model": "mock-2027", "choices": [choice], "usage": {"total_tokens": 9}}
            status, headers, sent = *said[:2], json.dumps(said[2]).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(sent), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(sent)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield state
        finally:
            server.shutdown()

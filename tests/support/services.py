"""Stand-ins on loopback for JATOS 3.10 and DataPipe, which answer as those programs' source does.

Each request to save takes the next of `faults`: a status to answer with, "lost" to store the data and lose the reply,
or the name of one of DataPipe's errors. VISIPAM_JATOS may name a checkout of JATOS, whose own jatos.js is then served.
"""

import contextlib
import io
import json
import os
import re
import threading
import uuid
import zipfile
from pathlib import Path
from types import SimpleNamespace

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from visipam.collect.server import listen

WORKERS = {"Jatos", "PersonalSingle", "PersonalMultiple", "GeneralSingle", "GeneralMultiple", "MT", "MTSandbox"}


@contextlib.contextmanager
def running(app):
    with listen("127.0.0.1", 0) as listener:
        config = uvicorn.Config(app, log_level="critical", lifespan="off", timeout_graceful_shutdown=1)
        server, port = uvicorn.Server(config), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def hosting(folder):
    """Any static host."""
    return running(StaticFiles(directory=folder, html=True, check_dir=False))


class DataPipe:
    """One experiment, with the validation that DataPipe gives a new one: JSON that has a `trial_type`."""

    def __init__(self, experiment="aB3dE6gH9jK2", conditions=None):
        self.experiment, self.conditions, self.counter = experiment, conditions, 0
        self.active, self.files, self.faults, self.bodies = True, {}, [], []
        routes = [Route(f"/api/{each.__name__}/", each, methods=["POST"]) for each in (self.data, self.condition)]
        cors = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
        self.app = Starlette(routes=routes, middleware=[cors])

    async def condition(self, request):
        if (await request.json()).get("experimentID") != self.experiment:
            return self._error("EXPERIMENT_NOT_FOUND")
        if self.conditions is None:
            return self._error("CONDITION_ASSIGNMENT_NOT_ACTIVE")
        given, self.counter = self.counter, (self.counter + 1) % self.conditions
        return JSONResponse({"message": "Success", "condition": given})

    async def data(self, request):
        self.bodies.append(body := await request.json())
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, int):
            return PlainTextResponse("upstream request timeout", fault)
        if fault not in (None, "lost"):
            return self._error(fault)
        if not all(body.get(key) for key in ("experimentID", "data", "filename")):
            return self._error("MISSING_PARAMETER")
        if body["experimentID"] != self.experiment:
            return self._error("EXPERIMENT_NOT_FOUND")
        if not self.active:
            return self._error("DATA_COLLECTION_NOT_ACTIVE")
        if not any("trial_type" in row for row in json.loads(body["data"])):
            return self._error("INVALID_DATA")
        if body["filename"] in self.files:
            return self._error("OSF_FILE_EXISTS")
        self.files[body["filename"]] = body["data"].encode()
        return PlainTextResponse("", 504) if fault else JSONResponse({"message": "Success"}, 201)

    def _error(self, name):
        return JSONResponse({"error": name, "message": name.capitalize()}, 400)


class Jatos:
    """One imported study. Its link is /publix/link, and each visit there starts a run."""

    def __init__(self, archive):
        self._import(zipfile.ZipFile(archive))
        self.runs, self.results, self.faults, self.most_bytes = {}, [], [], 5 * 10**6
        self.session, self.version, self.channels, self.has_channel = {}, 1, set(), True
        self.app = Starlette(
            routes=[
                Route("/publix/link", self.begin),
                Route("/publix/{run}/end", self.end),
                Route("/publix/{run}/heartbeat", lambda request: Response(), methods=["POST"]),
                WebSocketRoute("/publix/{run}/batch/open", self.channel),
                Route("/publix/{run}/{component}/start", self.start),
                Route("/publix/{run}/{component}/initData", self.init_data),
                Route("/publix/{run}/{component}/resultData", self.append, methods=["POST"]),
                Route("/publix/{run}/{component}/{file:path}", self.asset),
            ]
        )

    def _import(self, archive):
        (described,) = [name for name in archive.namelist() if "/" not in name and name.endswith("jas")]
        (folder,) = {name.partition("/")[0] for name in archive.namelist() if "/" in name}
        self.assets = {name.partition("/")[2]: archive.read(name) for name in archive.namelist() if "/" in name}
        document = json.loads(archive.read(described))
        self.study = study = document["data"]
        (self.component,), (batch,) = study["componentList"], study["batchList"]
        assert int(document["version"]) == 3
        assert study["dirName"] == folder
        assert re.fullmatch(r"[\w-]{1,255}", folder)
        assert re.fullmatch(r"[\w-][\w/-]*\.[\w-]+", self.component["htmlFilePath"])
        assert set(batch["allowedWorkerTypes"]) <= WORKERS
        for part in (study, self.component, batch):
            assert uuid.UUID(part["uuid"])
            assert 0 < len(part["title"].strip()) <= 255
            assert "<" not in f"{part['title']}{part.get('comments')}{part.get('description')}"

    def begin(self, request):
        run = SimpleNamespace(id=len(self.runs) + 1, query=dict(request.query_params), state="STARTED", result=None)
        self.runs[name := str(uuid.uuid4())] = run
        return RedirectResponse(f"/publix/{name}/{self.component['uuid']}/start", 303)

    def start(self, request):
        """Each loading of the page begins another component result."""
        run = self.runs[name := request.path_params["run"]]
        if run.result and not self.component["reloadable"]:
            run.state = "FAIL"
        if run.state != "STARTED":
            return PlainTextResponse("Study run is already finished", 403)
        run.result = SimpleNamespace(id=len(self.results) + 1, run=run, data=b"")
        self.results.append(run.result)
        page = Response(self.assets[self.component["htmlFilePath"]], media_type="text/html")
        page.headers["set-cookie"] = f"JATOS_IDS_{run.id}=studyResultUuid={name}&componentPos=1&urlBasePath=/; Path=/"
        return page

    def init_data(self, request):
        return JSONResponse(
            {
                "studySessionData": "{}",
                "studyProperties": {"title": self.study["title"], "studyInput": None},
                "batchProperties": {"batchInput": None},
                "componentList": [self.component],
                "componentProperties": {"reloadable": self.component["reloadable"], "componentInput": None},
                "urlQueryParameters": self.runs[request.path_params["run"]].query,
                "studyCode": "link",
            }
        )

    async def append(self, request):
        run, body = self.runs[request.path_params["run"]], await request.body()
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, int) or run.state != "STARTED":
            return PlainTextResponse("Refused", fault or 403)
        if len(run.result.data + body) > self.most_bytes:
            return PlainTextResponse("Result data size exceeds allowed", 413)
        run.result.data += body
        return PlainTextResponse("", 504 if fault else 200)

    def end(self, request):
        run = self.runs[request.path_params["run"]]
        run.state = "FINISHED" if request.query_params.get("successful", "true") == "true" else "FAIL"
        run.message = request.query_params.get("message")
        return Response()

    def asset(self, request):
        name, real = request.path_params["file"], os.environ.get("VISIPAM_JATOS")
        if real and name.startswith(("jatos.js", "jatos-publix/")):
            return FileResponse(Path(real, "modules/publix/public", name.partition("/")[2] or "javascripts/jatos.js"))
        if name == "jatos.js":
            return FileResponse(Path(__file__).with_name(name))
        return Response(self.assets[name]) if name in self.assets else Response(status_code=404)

    async def channel(self, socket):
        """A patch is taken only from a page that has the session's latest version."""
        if not self.has_channel:
            return await socket.close()
        await socket.accept()
        self.channels.add(socket)
        await socket.send_json({"action": "OPENED", "data": self.session, "version": self.version})
        async for message in socket.iter_json():
            if "heartbeat" in message:
                await socket.send_json({"heartbeat": "pong"})
                continue
            if taken := message["version"] == self.version:
                self.session |= {patch["path"][1:]: patch["value"] for patch in message["patches"]}
                self.version += 1
                for each in list(self.channels):
                    with contextlib.suppress(Exception):  # a page that has just closed
                        await each.send_json(
                            {"action": "SESSION", "patches": message["patches"], "version": self.version}
                        )
            reply = "SESSION_ACK" if taken else "SESSION_FAIL"
            await socket.send_json({"action": reply, "id": message["id"], "version": self.version})
        return self.channels.discard(socket)

    def as_text(self):
        """Export Results, Data only, Plain Text. A slow export is kept alive with spaces."""
        return b" " + b"".join(result.data + b"\n" for result in self.results if result.data)

    def as_archive(self):
        """Export Results, JATOS Results Archive."""
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for result in self.results:
                archive.writestr(f"study_result_{result.run.id}/comp-result_{result.id}/data.txt", result.data)
            runs = [{"id": run.id, "studyState": run.state} for run in self.runs.values()]
            archive.writestr("metadata.json", json.dumps({"data": [{"studyId": 1, "studyResults": runs}]}))
        return file.getvalue()

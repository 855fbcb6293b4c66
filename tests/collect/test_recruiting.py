"""From a recruiter's link to the return to it, through a proxy that adds HTTPS and a path. All of it is on loopback."""

import contextlib
import http.client
import http.server
import ssl
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest
import trustme
from support.studio import Participant
from support.tasks import serving

from visipam import open_study
from visipam.study import task

PREFIX = "/lab/analogy"


@contextlib.contextmanager
def proxy(port, strips):
    """Passes on what is under `PREFIX`, and stands in for the recruiter anywhere else."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            status, headers, body = 200, [("Content-Type", "text/plain")], b"Credit granted"
            if self.path.startswith(PREFIX):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                passed = {name: value for name, value in self.headers.items() if name != "Host"}
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request(
                        self.command, self.path.removeprefix(PREFIX) if strips else self.path, sent, passed
                    )
                    reply = connection.getresponse()
                    status, headers, body = reply.status, reply.getheaders(), reply.read()
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("strips", "arrival", "back", "returned", "participant", "stored"),
    [
        (
            True,
            "/?PROLIFIC_PID=5f0c1a2b3c4d5e6f70819203&STUDY_ID=66aa01&SESSION_ID=0xk3",
            "/submissions/complete?cc={code}&session={SESSION_ID}",
            {"cc": "C1A2B3", "session": "0xk3"},
            "5f0c1a2b3c4d5e6f70819203",
            {"link.STUDY_ID": "66aa01", "link.SESSION_ID": "0xk3"},
        ),
        (
            False,
            "?id=004711",
            "/webstudy_credit.aspx?experiment_id=12&credit_token=9f3e&survey_code={participant}",
            {"experiment_id": "12", "credit_token": "9f3e", "survey_code": "004711"},
            "004711",
            {},
        ),
    ],
    ids=["Prolific, the proxy strips its path", "SONA, the proxy passes it on"],
)
def test_a_recruited_participant_arrives_takes_part_and_returns(
    browser, small, folder, strips, arrival, back, returned, participant, stored
):
    with (
        serving(folder, prefix="" if strips else PREFIX) as server,
        proxy(server.port, strips) as address,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        its_task = task.Task(practice=0, lists=2, completion_code="C1A2B3", completion_url=address + back)
        task.write(its_task, small, folder)
        person, asked = Participant(context.new_page()), []
        person.page.on("request", lambda request: asked.append(request.url))
        person.begin(address + PREFIX + arrival)
        for number in range(1, 5):
            person.wait_for(f"Trial {number} of 4")
            person.drag(0, 120, 210)
            person.press("No analogy for marker 2")
            person.press("Next")
        person.press("I took part seriously")
        person.wait_for("C1A2B3")
        person.page.goto(address + PREFIX + arrival)  # the same link again gives the code again
        link = person.page.get_by_role("link", name="Confirm that you took part")
        link.wait_for()
        assert all(url.startswith(address + PREFIX) for url in asked)
        link.click()
        person.wait_for("Credit granted")
        assert dict(parse_qsl(urlsplit(person.page.url).query)) == returned
    study = open_study(folder)
    assert study.participants.to_dict("index") == {participant: {"serious": True, "finished": True, **stored}}
    assert len(study.responses) == 8

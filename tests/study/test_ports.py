import socket

from support.tasks import take_part

from visipam.collect.experiment import Experiment
from visipam.study import ports
from visipam.ui.studio import launcher


def test_a_study_keeps_its_port_whichever_starts_first(folder, tmp_path, own_home):
    (other := tmp_path / "other").mkdir()
    ports.note(other, first := ports.choose(other))
    launcher.start(folder)
    address = launcher.address(folder)
    launcher.stop(folder)
    assert ports.choose(other) == first != ports.choose(folder)
    assert address == f"http://127.0.0.1:{ports.choose(folder)}/"

    with socket.create_server(("127.0.0.1", own := ports.choose(folder))):
        assert ports.choose(folder) not in (own, first)
        take_part(Experiment(folder), "half-way")
        assert ports.choose(folder) == own  # a refusal to start, and never a move that would strand them

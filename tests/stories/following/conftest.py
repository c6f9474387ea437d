import os
import socket
import time

import pytest
from feed_servers import Site

import semtasks


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """`site(N)` starts a server on 127.0.0.N, whose name is hostN.test. The name all.test has every address.

    Nothing else can be reached or looked up, whatever the code under test does.
    """
    started, strays = [], []
    real_connect, real_lookup = socket.socket.connect, socket.getaddrinfo

    def start(number=1):
        try:
            started.append(Site(number))
        except OSError:
            pytest.skip(f"this system has no loopback address 127.0.0.{number}")
        return started[-1]

    def connect(self, address):
        if address not in [server.server_address for server in started]:
            strays.append(address)
            raise ConnectionRefusedError
        real_connect(self, address)

    def look_up(name, port, *_, **__):
        hosts = {server.host for server in started}
        named = [host for host in sorted(hosts) if name in (host, f"host{host.rpartition('.')[2]}.test", "all.test")]
        if not named:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [real_lookup(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)[0] for host in named]

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    yield start
    for server in started:
        server.close()
    assert not strays


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("semtasks.stories.following.client.SECONDS", 2)


@pytest.fixture
def all_public(monkeypatch):
    """The servers stand for hosts on the internet, so one may lead to another."""
    monkeypatch.setattr("semtasks.stories.following.addresses.is_private", lambda ip: False)


@pytest.fixture
def later(monkeypatch):
    """`later(hours)` puts the clock forward."""
    real, offsets = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + 3600 * sum(offsets))
    return offsets.append


@pytest.fixture
def index(tmp_path):
    return tmp_path / "news.index"


@pytest.fixture
def reader(index, small):
    return semtasks.Collection(index, model=small)

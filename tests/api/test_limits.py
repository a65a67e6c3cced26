"""Limits and overload."""

import gzip
import socket
from contextlib import ExitStack

import pytest

from prevalent.operations.service import Service
from prevalent.readers.options import Limits
from prevalent.settings import MB, Settings
from tests import samples
from tests.servers import Server, until

ESTIMATE = "/v1/models/small/estimate"


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_body_mb": 1, "max_rows": 500, "max_columns": 20, "max_classes": 5, "max_depth": 6}
    load = {"max_requests": 4, "max_buffered_mb": 1, "body_timeout_seconds": 3}
    folder = tmp_path_factory.mktemp("tight")
    with Server(folder, encoders=folder, **limits, **load) as running:
        running.client.train("small", samples.scores())
        yield running


def unfinished_upload(server, sent):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    head = f"POST {ESTIMATE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {sent + 1}\r\n"
    connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
    assert connection.recv(100).startswith(b"HTTP/1.1 100")
    connection.sendall(b" " * sent)
    return connection


def test_the_default_settings_are_the_readers_own_limits():
    assert Service(Settings()).limits == Limits()


@pytest.mark.parametrize(
    ("path", "sent", "names"),
    [
        (ESTIMATE, {"content": b" " * (MB + 1)}, "MB"),
        (ESTIMATE, {"content": [b" " * MB, b" "]}, "MB"),
        (ESTIMATE, {"files": {"file": b" " * (MB + 1)}}, "MB"),
        (ESTIMATE, {"content": gzip.compress(b"score\n" + b"0.5\n" * (10 * MB))}, "decompressed"),
        (ESTIMATE, {"json": {"scores": [0.5] * 501}}, "500"),
        (ESTIMATE, {"content": '{"scores": ' + "[" * 5000 + "]" * 5000 + "}"}, ""),
        (ESTIMATE + "?method=dys&bins=100000", {"json": {"scores": [0.5]}}, "bins"),
        ("/v1/models/wide/train", {"json": samples.table(20, columns=21)}, "20"),
        ("/v1/models/many/train", {"json": samples.table(24) | {"labels": list(range(6)) * 4}}, "classes"),
    ],
    ids=["body", "chunked", "multipart", "gzip", "rows", "depth", "bins", "columns", "classes"],
)
def test_input_past_a_limit_is_refused_by_name(tight, path, sent, names):
    answer = tight.http.post(path, **sent)
    assert answer.status_code in (413, 422)
    assert names in answer.json()["detail"]


@pytest.mark.parametrize(
    ("uploads", "size", "names"), [(4, 10, "max_requests"), (1, MB - 100, "max_buffered_mb")]
)
def test_overload_is_a_503_that_spares_health_checks_and_passes(tight, uploads, size, names):
    def post():
        return tight.http.post(ESTIMATE, json={"scores": [0.5] * 100})

    with ExitStack() as stack:
        for _ in range(uploads):
            stack.enter_context(unfinished_upload(tight, size))
        refused = until(lambda: (answer := post()).status_code == 503 and answer)
        assert names in refused.json()["detail"]
        assert refused.headers["retry-after"] == "1"
        assert tight.http.get("/healthz").is_success
    until(lambda: post().is_success)


def test_only_an_encoder_that_the_operator_lists_is_taken(tight):
    def train(encoder):
        return tight.http.post("/v1/models/encoded/train", params={"encoder": encoder}, json=samples.texts())

    assert train(str(tight.settings["encoders"])).status_code == 202
    assert "PREVALENT_ENCODERS" in train(str(tight.registry)).json()["detail"]


def test_a_stalled_upload_is_given_up(tight):
    with unfinished_upload(tight, 10) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")

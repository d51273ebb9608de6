"""Work is bounded. The jobs here would run for many minutes, so a test that ends has seen them stopped."""

import json
import signal
import socket
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from tests.helpers import assert_refused
from tests.servers import eventually

PAIRS = {"x": list(range(2000)), "y": [at * 7919 % 2003 for at in range(2000)], "method": "kendall"}
ENDLESS, BRIEF = PAIRS | {"resamples": 10**7}, PAIRS | {"resamples": 2000}
ANY_BOOTSTRAP = {"max_resamples": 10**7, "max_bootstrap_work": 10**11}


def send(server, path, fields):
    body = json.dumps(fields).encode()
    connection = server.begin_request(path, len(body))
    connection.sendall(body)
    return connection


def is_busy(server):
    return server.post("/correlation", json=BRIEF).status_code == 503


def occupy(server):
    """A connection whose endless job has the one heavy slot."""
    while True:  # The probe may take the slot first, and the job is then refused.
        connection = send(server, "/correlation", ENDLESS)
        if is_busy(server):
            return connection
        connection.close()


def test_heavy_work_keeps_out_only_heavy_work_and_stops_at_a_hang_up(serve):
    server = serve(max_running=1, max_waiting=0, **ANY_BOOTSTRAP)
    with occupy(server):
        response = server.post("/correlation", json=BRIEF)
        assert_refused(response, "busy")
        assert response.headers["Retry-After"] == "1"
        model = server.fit("y ~ x")
        assert server.predict(model, {"x": [3]})["predictions"][0]["fit"] == pytest.approx(3)
        assert server.delete(f"/fit/{model['id']}").status_code == 204
        assert [server.get(probe).status_code for probe in ("/health", "/ready")] == [200, 200]
    eventually(lambda: not is_busy(server))
    assert "FITLINE_MAX_WAITING" in server.log.read_text()


def test_work_stops_at_the_deadline(serve):
    server = serve(max_request_seconds=0.2, **ANY_BOOTSTRAP)
    refusal = assert_refused(server.post("/correlation", json=ENDLESS), "limit_exceeded", "FITLINE_MAX_REQUEST_SECONDS")
    assert "Prefer" not in refusal["detail"]  # This endpoint has no jobs.


def test_work_stops_at_a_shutdown(serve):
    server = serve(max_running=1, max_waiting=0, **ANY_BOOTSTRAP)
    with occupy(server) as connection:
        server.process.send_signal(signal.SIGTERM)
        assert b"shutting down" in connection.makefile("rb").read()
    server.process.wait(60)


def test_a_large_prediction_is_heavy_work(serve):
    server = serve(max_running=1, max_waiting=0, **ANY_BOOTSTRAP)
    levels = [f"g{at}" for at in range(900)]
    model = server.fit("y ~ g", {"g": levels * 2, "y": list(range(1800))})
    with occupy(server):
        assert_refused(server.try_predict(model, {"g": levels * 30}), "busy")


def test_connections_that_send_only_headers_take_no_place(serve):
    server = serve(max_running=1, max_waiting=0)
    with ExitStack() as stack:
        for _ in range(70):
            stack.enter_context(server.begin_request("/fit", 99))
        assert server.fit("y ~ x")["n"] == 5


def test_a_head_that_never_ends_is_dropped(serve):
    server = serve(upload_timeout_seconds=0.2)
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(b"POST /fit HTTP/1.1\r\nHost: local")
        assert connection.recv(100) == b""


def test_a_client_that_stops_reading_does_not_hold_up_a_shutdown(serve):
    server = serve(upload_timeout_seconds=600)
    with send(server, "/simulate?format=csv", {"n": 10**6, "means": {"x": 0}, "covariance": [[1]]}) as connection:
        assert b" 200 " in connection.recv(100)
        server.process.send_signal(signal.SIGTERM)
        server.process.wait(60)


def test_large_uploads_cannot_take_every_place(serve):
    server, table = serve(max_uploads=1), "y,x\n" + "1,2\n" * 10**6
    with server.begin_request("/fit", 10**7) as upload:
        upload.sendall(b" " * 9 * 10**6)
        eventually(lambda: server.try_fit("y ~ x", table).status_code == 503)
        assert server.fit("y ~ x")["n"] == 5


def test_a_stalled_upload_times_out_and_frees_its_place(serve):
    server = serve(max_running=1, max_waiting=0, upload_timeout_seconds=0.5)
    with server.begin_request("/fit", 99) as stalled:
        assert b"upload_timeout" in stalled.makefile("rb").read()
    assert server.fit("y ~ x")["n"] == 5


def test_a_client_that_sends_everything_first_still_reads_its_refusal(serve):
    request = urllib.request.Request(f"{serve().url}/fit", b" " * 40_000_000, {"Content-Type": "application/json"})
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

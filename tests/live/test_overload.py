import urllib.error
import urllib.request

import pytest

from tests.helpers import assert_refused
from tests.servers import eventually


def test_past_the_queue_is_503_while_light_requests_go_on(serve):
    server = serve(max_running=1, max_waiting=1)
    model = server.fit("y ~ x")
    with server.begin_request("/fit", 99), server.begin_request("/fit", 99):
        response = server.try_fit("y ~ x")
        assert_refused(response, "busy")
        assert response.headers["Retry-After"] == "1"
        assert server.predict(model, {"x": [3]})["predictions"][0]["fit"] == pytest.approx(3)
        assert server.get("/ready").status_code == 200
    eventually(lambda: server.try_fit("y ~ x").status_code == 201)


def test_large_uploads_cannot_take_every_place(serve):
    server = serve(max_uploads=1)
    with server.begin_request("/fit", 10**7):
        assert_refused(server.try_fit("y ~ x", "y,x\n" + "1,2\n" * 10**6), "busy")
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

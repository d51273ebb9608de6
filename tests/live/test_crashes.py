import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.helpers import LINE, TABLE, assert_matches, estimates
from tests.servers import eventually

# Several chunks, so that a kill can land between them.
REPEATS = 16_000
LARGE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(LINE["x"], LINE["y"], strict=True)) * REPEATS


@pytest.mark.slow
def test_kill_9_during_fits_loses_nothing_and_leaves_no_half_model(serve):
    acknowledged, delays = [], random.Random(0)

    def keep_fitting(server):
        with suppress(httpx2.TransportError):
            for _ in range(200):
                acknowledged.append(server.fit("y ~ x", LARGE)["id"])

    for _ in range(8):
        server, wanted = serve(), len(acknowledged) + 2
        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(keep_fitting, server) for _ in range(4)]
            eventually(lambda wanted=wanted: len(acknowledged) >= wanted)
            time.sleep(delays.uniform(0, 0.1))
            server.kill()
        assert [client.exception() for client in clients] == [None] * 4
    server = serve()
    assert set(acknowledged) <= set(server.ids())
    for model_id in server.ids():
        total = server.about({"id": model_id}, "anova", type=3)["terms"]
        assert_matches(total, [{"sum_sq": 6.4 * REPEATS}, {"sum_sq": 3.6 * REPEATS}])


def test_predictions_are_the_same_after_a_restart(serve):
    server = serve()
    model = server.fit("log(y) ~ poly(x, 3) * g + scale(z)", TABLE, std_errors="hc3", weights="w")
    before = server.predict(model, TABLE), server.about(model, "diagnostics")
    server.kill()
    server = serve()
    assert (server.predict(model, TABLE), server.about(model, "diagnostics")) == before


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_finishes_the_request_in_hand(serve, workers):
    server = serve("--workers", workers)
    body = json.dumps({"formula": "y ~ x", "data": LINE}).encode()
    with server.begin_request("/fit", len(body)) as connection:
        server.process.send_signal(signal.SIGTERM)
        time.sleep(1)
        connection.sendall(body)
        head, _, answer = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert b" 201 " in head
    server.process.wait(60)
    assert_matches(estimates(serve().about(json.loads(answer), "summary")), [0.6, 0.8])

"""What a proxy, a load balancer or a page on another origin needs."""

import gzip
import json
import re

import pytest

from tests.helpers import LINE, answer, assert_matches, assert_refused, estimates

GZIPPED = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
BODY = json.dumps({"formula": "y ~ x", "data": LINE}).encode()


@pytest.mark.parametrize("kept", ["/stats", ""], ids=["passed on", "stripped"])
def test_a_path_prefix(start, kept):
    api = start(path_prefix="stats/")
    response = api.send_table(f"{kept}/fit", LINE, formula="y ~ x")
    assert response.headers["Location"] == f"/stats/fit/{response.json()['id']}"
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", api.get(f"{kept}/docs").text)
    assert len(links) >= 3
    assert [link for link in links if not (link.startswith("/stats/") and api.get(link).is_success)] == []
    assert answer(api.get(f"{kept}/openapi.json"))["servers"] == [{"url": "/stats"}]


def test_only_listed_origins_may_call_from_a_page(start):
    api = start(cors_origins="https://app.example")
    ask = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
    assert api.options("/fit", headers=ask).headers["Access-Control-Allow-Origin"] == "https://app.example"
    page = {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}
    assert api.fit("y ~ x", headers=page)["n"] == 5
    assert_refused(api.try_fit("y ~ x", headers=page | {"Origin": "https://other.example"}), "cross_site_request")
    assert "Access-Control-Allow-Origin" not in start().options("/fit", headers=ask).headers


def test_only_the_probes_answer_on_any_host(api):
    statuses = [api.get(path, headers={"Host": "10.1.2.3:8000"}).status_code for path in ("/health", "/ready", "/fit")]
    assert statuses == [200, 200, 403]


def test_a_gzip_body_has_the_limit_of_a_plain_one(start):
    api = start(max_json_bytes=10_000)
    assert_matches(estimates(answer(api.post("/fit", content=gzip.compress(BODY), headers=GZIPPED))), [0.6, 0.8])
    assert_refused(api.post("/fit", content=gzip.compress(BODY + b" " * 10**6), headers=GZIPPED), "too_large")
    assert_refused(api.post("/fit", content=gzip.compress(BODY)[:-9], headers=GZIPPED), "malformed_body")


def test_accept_asks_for_csv(api):
    response = api.try_predict(api.fit("y ~ x"), LINE, headers={"Accept": "text/csv"})
    assert response.headers["Content-Type"].startswith("text/csv")
    assert response.text.count("\n") == 6


def test_405_allows_every_method_of_the_path(api):
    assert set(api.put("/fit").headers["Allow"].split(", ")) >= {"GET", "POST"}

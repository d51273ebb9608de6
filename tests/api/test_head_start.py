"""A large file is worked on while it arrives, and its answer is the one that the whole file would get."""

import asyncio
import gzip
import io
import threading
import weakref

import httpx2
import pytest

from app.api import head_start
from app.api.capacity import FairSemaphore
from app.main import create_app
from app.settings import Settings
from app.tables.formats import text_columns, text_parts
from tests.helpers import Api, eventually

ROWS, PIECE = 120_000, 2**18
LINE = "y = 2.5 + 2 * x"


def table(note=lambda row: "a note of some length", rows=ROWS, end="\n"):
    """y is 2.5 + 2 x exactly."""
    return "".join(f"{line}{end}" for line in ["y,x,note", *(f"{2 * r + 3}.0,{r}.25,{note(r)}" for r in range(rows))])


class Network:
    """Hands each large body to the app in pieces, and calls `before_the_end` with the last one still to come."""

    def __init__(self, app):
        self.app, self.parsed, self.parsed_before_the_end, self.hangs_up = app, [], 0, False

    async def before_the_end(self):
        for _ in range(200):
            if self.parsed or not self.is_working():
                break
            await asyncio.sleep(0.05)

    def is_working(self):
        return any("_EarlyAttempt" in repr(task) for task in asyncio.all_tasks())

    async def __call__(self, scope, receive, send):
        pieces = []

        async def in_pieces():
            if not pieces:
                message = await receive()
                if len(body := message.get("body", b"")) <= PIECE:
                    return message
                pieces.extend(body[at : at + PIECE] for at in range(0, len(body), PIECE))
            if len(pieces) == 1:
                await self.before_the_end()
                self.parsed_before_the_end = len(self.parsed)
                if self.hangs_up:
                    return {"type": "http.disconnect"}
            return {"type": "http.request", "body": pieces.pop(0), "more_body": bool(pieces)}

        await self.app(scope, in_pieces, send)


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def network(monkeypatch, settings):
    network = Network(create_app(Settings(database_url="memory", log_level="error", **settings)))
    read = text_columns._read

    def watched(rows, part, *others):
        network.parsed.append(part.start)
        return read(rows, part, *others)

    monkeypatch.setattr(head_start, "_SMALLEST_FILE", 0)
    monkeypatch.setattr(text_parts, "BLOCK", 2**16)
    monkeypatch.setattr(text_columns, "_read", watched)
    return network


@pytest.fixture
def slow(network):
    with Api(network, base_url="http://127.0.0.1") as client:
        yield client


def send(api, content, *, path="/fit", before=(("formula", "y ~ x"),), after=(), headers=None):
    content = content.encode() if isinstance(content, str) else content
    fields = [[(name, (None, value)) for name, value in own] for own in (before, after)]
    return api.request("POST", path, files=[*fields[0], ("file", ("t", content)), *fields[1]], headers=headers)


def test_parts_are_parsed_before_the_file_has_arrived_and_only_once(slow, network):
    model = send(slow, table()).json()
    assert (model["n"], model["equation"], model["source"]["encoding"]) == (ROWS, LINE, "utf-8")
    assert network.parsed_before_the_end > 0
    assert len(network.parsed) == len(set(network.parsed))
    assert len(slow.get("/fit").json()["models"]) == 1


def test_a_retry_with_the_same_key_gets_the_first_answer(slow, network):
    key = {"Idempotency-Key": "once"}
    first = send(slow, table(), headers=key).json()
    assert network.parsed_before_the_end > 0
    assert send(slow, table(), headers=key).json() == first
    assert send(slow, table() + "1,1,a\n", headers=key).json()["code"] == "idempotency_conflict"


@pytest.mark.parametrize(
    ("before", "after"),
    [([], [("formula", "y ~ x"), ("subset", "x < 100")]), ([("formula", "y ~ x")], [("subset", "x < 100")])],
)
def test_a_field_after_the_file_counts(slow, before, after):
    assert send(slow, table(), before=before, after=after).json()["n"] == 100
    assert len(slow.get("/fit").json()["models"]) == 1


def late(cell):
    return lambda row: cell if row > ROWS - 10 else "a note of some length"


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (lambda: table(late("Zürich")), "Zürich"),
        (lambda: table(late("Zürich")).encode("cp1252"), "Zürich"),
        (lambda: table(late(r'"say \"hi\" now"')), 'say "hi" now'),
        (lambda: table(late('"two\nlines"')), "two\nlines"),
        (lambda: table(late("b"), end="\r\n"), "b"),
        (lambda: table(late("b"), end="\r"), "b"),
        (lambda: table(lambda row: "a" * 300 if row < 4000 else "b" if row > ROWS - 10 else "a"), "b"),
        (lambda: gzip.compress(table(late("b")).encode(), compresslevel=0), "b"),
    ],
)
def test_the_end_of_a_file_may_be_unlike_its_start(slow, content, label):
    fields = [("formula", "y ~ x"), ("subset", f"note == '{label}' | x < 1")]
    model = send(slow, content(), before=fields).json()
    assert (model["n"], model["equation"]) == (10, LINE)
    assert len(slow.get("/fit").json()["models"]) == 1


def test_a_total_at_the_end_is_skipped(slow):
    total = f"{ROWS * (ROWS + 2)}.0,{ROWS * (ROWS - 1) / 2 + ROWS / 4},Total\n"
    assert send(slow, table() + total).json()["n"] == ROWS


@pytest.mark.parametrize("settings", [{"max_cells": 3 * ROWS - 1}])
def test_a_refusal_counts_the_whole_file(slow):
    assert f"{3 * ROWS:,}" in send(slow, table()).json()["detail"]


@pytest.mark.parametrize("settings", [{"max_cells": 3 * ROWS}])
def test_short_first_lines_do_not_get_a_table_refused(slow):
    assert send(slow, table(lambda row: "a" if row < 60_000 else "a" * 100)).json()["n"] == ROWS


@pytest.mark.parametrize("settings", [{"max_cells": 3 * (ROWS + 1)}])
def test_a_table_at_the_limit_is_fitted_even_if_it_is_one_part(slow):
    assert send(slow, table(lambda row: "a note of some length" if row else '"two\nlines"')).json()["n"] == ROWS


@pytest.mark.parametrize("settings", [{"max_file_bytes": 2**22}])
def test_a_file_over_the_limit_stores_nothing(slow):
    assert send(slow, table()[: 2**22].rpartition("\n")[0] + "\n" * 100).json()["code"] == "too_large"
    assert slow.get("/fit").json()["models"] == []


@pytest.mark.parametrize("settings", [{"max_running": 1}])
def test_a_client_that_leaves_stores_nothing_and_frees_its_slot(slow, network):
    network.hangs_up = True
    with pytest.raises(AssertionError, match="did not receive any response"):
        send(slow, table())
    network.hangs_up = False
    assert slow.get("/fit").json()["models"] == []
    assert send(slow, table()).json()["n"] == ROWS


@pytest.mark.parametrize("settings", [{"max_running": 1}])
def test_a_slow_client_gives_its_slot_to_a_request_that_waits(slow, network):
    begun, others = network.before_the_end, []

    async def send_another():
        await begun()
        async with httpx2.AsyncClient(
            transport=httpx2.ASGITransport(network.app), base_url="http://127.0.0.1"
        ) as other:
            files = {"file": io.BytesIO(gzip.compress(table().encode()))}
            others.append(await asyncio.wait_for(other.post("/fit", data={"formula": "y ~ x"}, files=files), 30))

    network.before_the_end = send_another
    assert [answer.json()["n"] for answer in (send(slow, table()), *others)] == [ROWS, ROWS]


@pytest.mark.usefixtures("no_automatic_collection")
def test_an_attempt_that_gave_way_holds_nothing_while_the_rest_arrives(slow, network, monkeypatch):
    begun, pieces, piece_type = network.before_the_end, [], text_columns._Piece

    def watched_piece(*fields):
        pieces.append(weakref.ref(piece := piece_type(*fields)))
        return piece

    async def give_way():
        await begun()
        is_awaited.set()
        await asyncio.to_thread(eventually, lambda: pieces and not any(piece() for piece in pieces))

    monkeypatch.setattr(text_columns, "_Piece", watched_piece)
    monkeypatch.setattr(FairSemaphore, "is_awaited", (is_awaited := threading.Event()).is_set)
    network.before_the_end = give_way
    assert send(slow, table()).json()["n"] == ROWS


@pytest.mark.parametrize("settings", [{"max_request_seconds": 1.5}])
def test_the_time_to_arrive_is_not_counted_as_work(slow, network):
    network.before_the_end = lambda: asyncio.sleep(1.6)
    assert send(slow, table()).json()["n"] == ROWS


def test_data_sets_and_jobs_get_the_whole_file(slow):
    assert send(slow, table(), path="/datasets", before=[]).json()["rows"] == ROWS
    assert send(slow, table(), headers={"Prefer": "respond-async"}).status_code == 202
    assert len(slow.get("/jobs").json()["jobs"]) == 1

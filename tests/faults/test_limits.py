"""Input past a limit is refused by a server whose memory and processor time are capped, and heavy work is bounded."""

import gzip
import io
import json
import os
import socket
import zipfile

import openpyxl
import pytest

from tests.support.lab import Lab, eventually, ok, problem
from tests.support.server import TOKEN, Server, children, is_running

pytestmark = pytest.mark.xdist_group("limits")
MB = 2**20
CSV, XLSX = "text/csv", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PAIR = {"actions": [[1, 0], [0, 1]]}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Each of its processes fails past 1.5 GB of memory, and is killed after 30 s of processor time in all."""
    folder = tmp_path_factory.mktemp("capped")
    server = Server(f"sqlite:///{folder}/popart.db", folder)
    server.command = ["prlimit", f"--data={1536 * MB}", "--cpu=30", *server.command]
    with server, server.client() as http:
        yield http


def switches(count):
    return {f"f{number}": [0, 1] for number in range(count)}


def ranges(count):
    return {name: {"low": 0, "high": 1} for name in switches(count)}


def repeated(start, part, times, end):
    return start + (part + b",") * (times - 1) + part + end


def fields(count):
    return b",".join(b'"k%d":[]' % number for number in range(count))


def workbook(cell, padding=0):
    book, plain, packed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active["A1"] = book.active[cell] = "x"
    book.save(plain)
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            with target.open(name, "w") as part:
                part.write(source.read(name))
                for _ in range(padding if name.endswith("sheet1.xml") else 0):
                    part.write(b" " * MB)
    return packed.getvalue()


def archive(*lines):
    """Its last line is 1 GB of spaces, packed into a megabyte."""
    return gzip.compress(b"".join(line + b"\n" for line in lines)) + gzip.compress(b" " * MB) * 1_000


HEADER = b'{"format": "popart-session", "version": 1}'
SPACES = {
    "candidates": (lambda: {"candidates": [{"x": n} for n in range(100_001)]}, "100000"),
    "rows of actions": (lambda: {"actions": [[1]] * 100_001}, "100000"),
    "columns of actions": (lambda: {"actions": [[1] * 2_001] * 2}, "2000"),
    "factors": (lambda: {"factors": switches(2_001)}, "2000"),
    "levels": (lambda: {"candidates": [{"id": f"c{n}"} for n in range(50_000)]}, "2000"),
    "interactions of many factors": (lambda: {"factors": switches(1_900), "terms": "interactions"}, "2000"),
    "interactions of many levels": (
        lambda: {"candidates": [{"a": f"a{n}", "b": f"b{n}"} for n in range(900)], "terms": "interactions"},
        "2000",
    ),
    "cells after coding": (lambda: {"candidates": [{"a": f"a{n % 1_500}"} for n in range(20_000)]}, "10000000"),
    "a long level": (lambda: {"factors": {"a": ["x" * MB, "y"], "b": [0, 1]}}, "characters"),
    "a long name": (lambda: {"factors": {"x" * MB: [0, 1], "b": [0, 1]}}, "characters"),
    "ranges": (lambda: {"factors": ranges(2_001)}, "2000"),
    "steps": (lambda: {"factors": {"x": {"low": 0, "high": 1, "step": 1e-12}}}, "1e-07"),
    "constraints": (lambda: {"factors": ranges(2), "constraints": [{"sum": ["f0"], "at_most": 1}] * 101}, "100"),
    "responses": (lambda: PAIR | {"responses": [{"name": f"r{n}"} for n in range(21)]}, "20"),
    "goals of a front": (lambda: PAIR | {"responses": [{"name": f"r{n}", "goal": "maximize"} for n in range(7)]}, "6"),
    "controls": (lambda: PAIR | {"controls": [{"name": name, "count": 1_000} for name in "ab"]}, "1536"),
}
BODIES = {
    "cells": (
        "sessions",
        None,
        lambda: repeated(b'{"actions":[', repeated(b"[", b"1", 200, b"]"), 70_000, b"]}"),
        "10000000",
    ),
    "empty rows": ("sessions", None, lambda: repeated(b'{"candidates":[', b"{}", 20_000_000, b"]}"), "100000"),
    "bad cells": ("sessions", None, lambda: b'{"candidates":[{' + fields(2_000_000) + b"}]}", "candidates[0].k0"),
    "unknown keys": ("sessions", None, lambda: b'{"budget":5,' + fields(2_000_000) + b"}", "k0 is not known"),
    "nested lists": ("sessions", None, lambda: b'{"actions":' + b"[" * 1_000_000, "recursion"),
    "nested objects": ("designs", None, lambda: b'{"factors":' * 1_000_000, "recursion"),
    "a number's digits": ("sessions", None, lambda: b'{"budget":' + b"9" * 10 * MB + b"}", "range"),
    "terms of an estimate": (
        "estimates",
        None,
        lambda: json.dumps({"actions": [[1] * 10_001], "values": [1]}),
        "10000",
    ),
    "lines of a file": ("designs", CSV, lambda: b"x,y\n" + b"1,2\n" * 10_000_000, "100000"),
    "columns of a file": ("designs", CSV, lambda: (b"x," * 10_000_000 + b"\n") * 2, "limit"),
    "a workbook's extent": ("designs", XLSX, lambda: workbook("XFD90000"), "limit"),
    "a compressed workbook": ("designs", XLSX, lambda: workbook("A2", padding=257), "unpacked"),
    "an archive's header": ("archives", None, archive, "expands"),
    "an archive's study": ("archives", None, lambda: archive(HEADER), "expands"),
}


def refusal(reply, status=422):
    return problem(reply, status).replace(",", "")


@pytest.mark.parametrize("case", SPACES)
def test_a_space_past_a_limit(capped, case):
    space, named = SPACES[case]
    assert named in refusal(capped.post("/v1/sessions", json=space() | {"budget": 5}))


@pytest.mark.parametrize("case", BODIES)
def test_a_body_past_a_limit(capped, case):
    route, media_type, body, named = BODIES[case]
    headers = {"Content-Type": media_type or "application/json"}
    assert named in refusal(capped.post(f"/v1/{route}", content=body(), headers=headers))


def test_numbers_past_a_limit(capped):
    assert "1000000" in refusal(capped.post("/v1/sessions", json=PAIR | {"budget": 1_000_001}))
    lab = Lab.create(capped, budget=1_000_000)
    assert "1000000" in refusal(capped.patch(lab.path, json={"budget": 1_000_001}))
    for route in ("/next", "/run-sheet"):
        assert "10000" in refusal(lab.post(route, count=10_001))
    assert "10000" in refusal(lab.respond(*[({"id": "m0"}, 1.0)] * 10_001))
    many = repeated(b'{"responses":[', b'{"measurement":"a","value":1}', 2_000_000, b"]}")
    assert "10000" in refusal(capped.post(f"{lab.path}/responses", content=many))
    assert lab.counts() == (0, 0, 0)


def test_a_campaigns_requests_past_a_limit(capped):
    lab = Lab.create(capped, **PAIR, budget=1_000_000)
    for route in ("/predictions", "/queue"):
        assert "10000" in refusal(lab.post(route, settings=[[1, 0]] * 10_001))
    assert "10000" in refusal(lab.post("/queue", settings=[[1, 0]], replicates=10**9))
    assert "10000" in refusal(lab.post("/measurements/release", measurements=["m0"] * 10_001))
    assert "10000" in refusal(lab.post("/responses", responses=[], next={"count": 10_001}))
    assert "32" in refusal(lab.post("/run-sheet", layout={"rows": 1_000, "columns": 12}))
    assert "500" in refusal(lab.post("/run-sheet", count=1_002, layout={"rows": 1, "columns": 2}))
    assert "200000" in refusal(capped.post("/v1/typed", json={"factors": "a: 1, 2\n" * 100_000}))
    assert lab.counts() == (0, 0, 0)


def test_a_wide_grid_is_not_listed_and_its_batches_are_bounded(capped):
    lab = Lab.create(capped, factors=switches(1_900), budget=1_000_000)
    assert "count" in refusal(lab.post("/next", count=10_000))
    assert lab.ask(5)[0]["candidate"] is None


@pytest.mark.parametrize(("route", "limit"), [("/v1/sessions", 256), ("/v1/archives", 256), ("/v1/tokens", 4)])
def test_a_body_with_no_declared_length(capped, route, limit):
    assert f"{limit} MB" in refusal(capped.post(route, content=(b" " * MB for _ in range(limit + 1))), 413)


def request_by_hand(url, path, length, body=b""):
    connection = socket.create_connection((url.host, url.port), timeout=120)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + body)
    return connection


def test_a_declared_length_past_the_limit_is_refused_unread(capped):
    with request_by_hand(capped.base_url, "/v1/sessions", 256 * MB + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_request_that_never_gets_to_its_body_is_cut_off(capped):
    with socket.create_connection((capped.base_url.host, capped.base_url.port), timeout=120) as stranger:
        stranger.sendall(b"GET /healthz HTTP/1.1\r\n")
        with pytest.raises(ConnectionError):
            for _ in range(64):
                stranger.sendall(b"Note: " + b"x" * MB + b"\r\n")
    ok(capped.get("/healthz"))


def test_heavy_work_queues_up_to_a_bound_and_starves_no_instrument(tmp_path):
    slots, queue = max(3, os.cpu_count()), 64
    plan = {
        "factors": switches(60),
        "noise_sd": 1,
        "effect_size": 0.1,
        "effects": 5,
        "objective": "estimate",
        "runs": 300,
    }
    body = json.dumps(plan | {"budgets": list(range(500, 1_500, 100))}).encode()
    with Server(f"sqlite:///{tmp_path}/popart.db", tmp_path) as server, server.client() as http:
        callers = [request_by_hand(http.base_url, "/v1/plans", len(body), body) for _ in range(slots + queue)]
        planners = eventually(lambda: len(found := children(server.process.pid)) == slots and found)
        assert "Too much heavy work" in problem(http.post("/v1/designs", json=PAIR), 503)

        lab = Lab.create(http)
        sheet = openpyxl.load_workbook(
            io.BytesIO(http.post(f"{lab.path}/run-sheet?format=xlsx", json={"count": 1}).content)
        )
        column = [cell.value for cell in sheet.active[1]].index("response") + 1
        sheet.active.cell(2, column, 41.5)
        sheet.save(filled := io.BytesIO())
        assert ok(http.post(f"{lab.path}/responses", content=filled.getvalue(), headers={"Content-Type": XLSX}))[
            "accepted"
        ]
        assert len(lab.run()) == 39 and all(map(is_running, planners))

        # Work that nobody waits for any more is dropped.
        for caller in reversed(callers):
            caller.close()
        eventually(lambda: not any(map(is_running, planners)))
        ok(http.post("/v1/designs", json=PAIR))
    assert "Traceback" not in server.log.read_text()

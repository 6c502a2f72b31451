"""Predictions, other terms, stopping when settled, and responding and asking in one call."""

import random

import pytest

from tests.support.lab import Lab, noisy_yield, ok, problem, true_yield


@pytest.fixture
def local(sqlite_server):
    with sqlite_server.client() as http:
        yield http


def answers(batch):
    return [{"measurement": m["id"], "value": noisy_yield(m)} for m in batch]


def test_predictions_hold_the_truth_between_the_levels(local):
    lab = Lab.create(local, objective="estimate")
    between = {"ligand": "SPhos", "base": "KOAc", "temp": 97}
    assert "no response" in problem(lab.post("/predictions", settings=[between]), 422)
    lab.run(20)
    (at,) = ok(lab.post("/predictions", settings=[between]))["predictions"]
    assert at["single_lower"] < at["lower"] < true_yield(between) < at["upper"] < at["single_upper"]
    assert at["upper"] - at["lower"] < 10
    assert "temp" in problem(lab.post("/predictions", settings=[{"ligand": "SPhos", "base": "KOAc"}]), 422)


def test_an_estimate_as_text_keeps_users_names_as_text(local):
    name = "<b>[red]\x1b[2J"
    lab = Lab.create(local, factors={name: [0, 1], "idle": [0, 1]})
    lab.run(10, lambda m: 10 * m["settings"][name] + random.Random(m["sequence"]).gauss(0, 1))
    reply = local.get(f"{lab.path}/estimate", params={"format": "text"})
    assert reply.headers["content-type"].startswith("text/plain")
    assert reply.text.startswith("Factors that matter") and "<b>[red]\\x1b[2J" in reply.text
    assert "\x1b" not in reply.text


def test_other_terms_analyse_the_same_data_and_leave_the_session_alone(local):
    lab = Lab.create(local, factors={"a": [-1, 1], "b": [-1, 1]}, objective="estimate")
    lab.run(20, lambda m: 5.0 * m["settings"]["a"] * m["settings"]["b"] + random.Random(m["sequence"]).gauss(0, 1))
    before = lab.get("/estimate")
    for terms in ("interactions", ["a", "b", "a:b"]):
        assert [effect["name"] for effect in lab.get("/estimate", terms=terms)["effects"] if effect["selected"]] == [
            "a:b"
        ]
    assert lab.get("/estimate") == before and lab.get()["space"]["terms"] == "auto"
    assert "'c'" in problem(local.get(f"{lab.path}/estimate", params={"terms": "a:c"}), 422)


def test_a_session_stops_when_its_answer_is_settled_and_goes_on_if_that_changes(http):
    lab = Lab.create(http, budget=400, stop="settled", good_enough=2)
    issued = lab.run(4)
    estimate, batch = lab.get("/estimate"), ok(lab.post("/next"))
    assert (lab.get()["cause"], batch["reason"], batch["retry_after"]) == ("settled", "settled", None)
    assert len(issued) < 200 and estimate["settled"] and estimate["good_enough"] == 2
    assert true_yield(estimate["best"]["settings"]) == 65

    assert ok(http.patch(lab.path, json={"stop": "budget"}))["phase"] != "finished"
    batch = ok(lab.post("/next", count=4))
    assert len(batch["measurements"]) == 4 and "settled" in batch["notes"][0]


@pytest.mark.parametrize("options", [{}, {"policy": "adaptive"}, {"exploration": 9}], ids=str)
def test_one_call_a_cycle_runs_a_session_to_its_end(http, options):
    lab = Lab.create(http, budget=45, **options)
    batch, seen = lab.ask(3), []
    while batch:
        request = {"json": {"responses": answers(batch), "next": {"count": 3, "client": "robot"}}}
        request["headers"] = {"Idempotency-Key": batch[0]["id"]}
        receipt = ok(http.post(f"{lab.path}/responses", **request))
        assert ok(http.post(f"{lab.path}/responses", **request)) == receipt and receipt["accepted"] == 3
        seen, batch = seen + batch, receipt["next"]["measurements"]
    assert (receipt["phase"], receipt["next"]["reason"], lab.counts()) == ("finished", "budget used", (0, 45, 0))
    assert [m["sequence"] for m in seen] == list(range(45))
    assert len(lab.get("/events", kind="responses")["events"]) == 15
    assert true_yield(lab.get("/estimate")["best"]["settings"]) == 65


def test_responding_and_asking_fail_together(http):
    lab = Lab.create(http)
    batch = lab.ask(2)
    problem(lab.post("/responses", responses=answers(batch), next={"fixed": {"ligand": "none"}}), 422)
    problem(lab.post("/responses", responses=[{"measurement": "m9-000000", "value": 1}], next={}), 422)
    assert lab.counts() == (2, 0, 0)


def test_without_repeats_nothing_is_measured_twice_after_a_void_or_a_late_value(http):
    lab = Lab.create(http, repeats=False, lease_seconds=1e-6)
    voided = lab.step(3)
    ok(lab.post(f"/measurements/{voided[0]['id']}/void", reason="spilt"))
    (late,) = {m["id"]: m for _ in range(5) for m in lab.ask()}.values()
    ok(http.patch(lab.path, json={"lease_seconds": 1000}))
    rest = lab.step(24)
    ok(lab.respond((late, 40.0)))
    assert sorted(m["candidate"] for m in [*voided, late, *rest, *lab.run()]) == list(range(24))


def test_a_reply_is_limited_by_its_bytes(local):
    lab = Lab.create(
        local, factors={f"{number:03}" + "x" * 90: ["a" * 90, "b" * 90] for number in range(500)}, budget=10_000
    )
    assert "the limit is" in problem(lab.post("/next", count=10_000), 422)
    assert lab.counts() == (0, 0, 0)


def test_sessions_are_found_by_the_words_of_their_names(http):
    lab = Lab.create(http, name="Ölbad screen 12%")
    ok(lab.post("/pause"))
    for query in ({"search": "ölbad"}, {"search": "12% ÖLBAD"}, {"search": lab.id[3:], "phase": "paused"}):
        assert [session["id"] for session in ok(http.get("/v1/sessions", params=query))["sessions"]] == [lab.id]
    assert ok(http.get("/v1/sessions", params={"search": "ölbad 1_"}))["total"] == 0

"""The use cases with no server: what a call asks of the database, and archives that were tampered with."""

import gzip
import io
import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from app.archive.read import import_session, read_archive
from app.archive.write import write_archive
from app.errors import ConflictError
from app.inputs.base import convert
from app.inputs.changes import NewResponses, Undoing
from app.inputs.studies import NewSession
from app.sessions import correct, create, events, queue, read, record, review, withdrawals
from app.sessions.issue import issue
from app.sessions.leases import Order
from app.sessions.service import Service
from app.storage.database import Database
from app.storage.migrate import migrate
from core.errors import InputError

CAMPAIGN = Path(__file__).parents[1] / "fixtures" / "0002" / "sqlite.campaign.archive.jsonl"


@pytest.fixture
def statements():
    return []


@pytest.fixture
def service(tmp_path, statements):
    database = Database(f"sqlite:///{tmp_path}/popart.db")
    sa.event.listen(database.engine, "connect", lambda connection, _: connection.set_trace_callback(statements.append))
    migrate(database)
    yield Service(database)
    database.close()


def start(service, **options):
    request = NewSession(factors={"a": list(range(30)), "b": list(range(30))}, objective="estimate", **options)
    return create.create(service, create.draft(request)).id


def answers(batch, **outcome):
    return convert(NewResponses, {"responses": [{"measurement": m.id} | outcome for m in batch.measurements]})


def test_a_cycle_in_one_call_is_one_transaction_of_a_few_statements(service, statements):
    session = start(service, budget=100)
    batch = issue(service, session, Order(1))
    statements.clear()
    record.cycle(service, session, answers(batch, value=1.0), Order(1), None)
    verbs = [statement.split()[0] for statement in statements]
    assert verbs.count("BEGIN") == verbs.count("COMMIT") == 1 and len(verbs) <= 8


def test_many_failures_take_no_query_for_each(service, statements):
    session = start(service, budget=900, repeats=False)
    for _ in range(3):
        batch = issue(service, session, Order(900))
        statements.clear()
        record.record(service, session, answers(batch, failed="dropped"))
        assert sum(statement.startswith("SELECT") for statement in statements) < 20
    assert len(withdrawals.list_withdrawn(service, session)) == 900


def tampered(lines, chance):
    """One record of a random kind, with one of its parts replaced."""
    records = [json.loads(line) for line in lines]
    kind = chance.choice(sorted({next(iter(each)) for each in records[2:-1]}))
    holder = chance.choice([each[kind] for each in records[2:] if kind in each])
    name = chance.choice(list(holder))
    while isinstance(holder[name], dict) and holder[name] and chance.random() < 0.6:
        holder, name = holder[name], chance.choice(list(holder[name]))
    holder[name] = chance.choice(
        [None, 0, 1, 7, 10**30, -1.5, True, "", "x\0", "pending", [], [1], ["x"], {}, {"x": 1}]
    )
    return gzip.compress("\n".join(map(json.dumps, records)).encode())


def test_an_archive_that_was_tampered_with_is_refused_or_works(service):
    lines, chance, taken = CAMPAIGN.read_text("utf-8").splitlines(), random.Random(0), 0
    for _ in range(int(os.environ.get("POPART_FUZZ_EXAMPLES", 60))):
        try:
            session = import_session(service, read_archive(tampered(lines, chance)), copy=True).id
        except InputError:
            continue
        taken += 1
        for view in (read.get_session, queue.list_queue, withdrawals.list_withdrawn, read.get_snapshot):
            view(service, session)
        read.get_study(service, session, 0)
        for event in events.list_events(service, session).events:
            if event.upload:
                correct.undo(service, session, event.upload, Undoing())
        with suppress(ConflictError):
            issue(service, session, Order(3, block="day 1"))
        write_archive(service, session, io.BytesIO())
    assert taken


def test_responses_are_kept_when_choosing_the_next_measurements_fails(service, monkeypatch):
    session_id = start(service, budget=50)
    batch = issue(service, session_id, Order(3))
    monkeypatch.setattr(review, "make_policy", lambda study: 1 / 0)
    with pytest.raises(review.PolicyError):
        record.cycle(service, session_id, answers(batch, value=1.0), Order(2, block="new"), None)
    assert read.get_session(service, session_id).counts.completed == 3

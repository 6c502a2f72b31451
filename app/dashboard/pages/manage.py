"""The page that steers a session and changes its study."""

from typing import Annotated

from fastapi import Query, Request, Response

from app import tokens
from app.api.routing import TheService, TheWorkers, read_body
from app.dashboard import routing, study_text, summary
from app.dashboard.rendering import page
from app.dashboard.routing import FOR_OPERATORS, TheSession
from app.dashboard.study_form import table_in
from app.sessions import browse, events
from app.sessions.service import Service

router = routing.router("/sessions/{session_id}")
parts = routing.parts_router("/sessions/{session_id}", FOR_OPERATORS)
_EVENTS = 50


@router.get("/manage", dependencies=FOR_OPERATORS)
def manage_page(
    request: Request, service: TheService, session: TheSession, before: Annotated[int, Query(ge=-1, le=10**9)] = -1
) -> Response:
    study = service.study(session.id)
    admin = request.state.caller.role == "admin"
    return page(
        request,
        "manage.html",
        session=session,
        given=study_text.texts_of(study_text.outline(study)),
        levels=summary.level_rules(study.space.factors),
        withdrawn=browse.list_withdrawals(service, session.id),
        tokens=valid_tokens(service, session.id) + valid_tokens(service, None) if admin else [],
        events=events.list_events(service, session.id, before, _EVENTS, newest=True),
        before=before,
    )


@parts.post("/changes")
async def changes_request(request: Request, service: TheService, workers: TheWorkers, session_id: str) -> Response:
    """The body for `PATCH /v1/sessions/{id}`. It stores nothing."""
    body = await read_body(request)
    study = study_text.outline(await workers.in_thread(service.study, session_id))
    changes = await workers.on_body(table_in(body), study_text.changes, study, body)
    return Response(changes, media_type="application/json")


def valid_tokens(service: Service, session_id: str | None) -> list[tokens.Token]:
    """Those for this one session, or with None those for all."""
    found = tokens.list_tokens(service, session_id)
    return [token for token in found if token.revoked_at is None and token.session == session_id]

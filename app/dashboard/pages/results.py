"""What a session has found: at a glance, effect by effect, setting by setting and well by well."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.routing import TheService, TheWorkers
from app.dashboard import profiles, routing
from app.dashboard.rendering import page
from app.dashboard.routing import FOR_VIEWERS, TheFindings, TheSession
from app.inputs.base import Input, parse
from app.inputs.studies import LevelsByName
from app.sessions import browse, queue, read
from app.sessions.service import Service
from app.sessions.views import Session
from core.estimate import ranked

router = routing.router("/sessions/{session_id}")
_PAGE = 100


@router.get("", dependencies=FOR_VIEWERS)
def overview_page(request: Request, service: TheService, session: TheSession, findings: TheFindings) -> Response:
    holders = browse.list_holders(service, session.id)
    return page(request, "overview.html", findings=findings, holders=holders, **at_a_glance(service, session))


def at_a_glance(service: Service, session: Session) -> dict[str, Any]:
    """What the overview and the report both show beside the findings."""
    return {
        "session": session,
        "waiting": browse.is_waiting(service, session.id),
        "queued": queue.list_queue(service, session.id).queue,
    }


@router.get("/effects", dependencies=FOR_VIEWERS)
def effects_page(
    request: Request,
    session: TheSession,
    findings: TheFindings,
    search: Annotated[str, Query(max_length=200)] = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    wanted = search.strip().casefold()
    effects = ranked(effect for effect in findings.estimate.effects if wanted in effect.name.casefold())
    return page(
        request,
        "effects.html",
        session=session,
        findings=findings,
        effects=effects,
        search=search,
        offset=offset,
        size=_PAGE,
    )


class _Place(Input):
    at: LevelsByName


@router.get("/profiler", dependencies=FOR_VIEWERS)
async def profiler_page(
    request: Request,
    service: TheService,
    workers: TheWorkers,
    session: TheSession,
    moved: Annotated[list[str], Query(default_factory=list)],
    at: str = "{}",
    across: str = "",
    up: str = "",
    response: str = "",
) -> Response:
    """`at` holds, as JSON, the settings that differ from the best."""

    def show() -> Response:
        settings = parse(_Place, f'{{"at": {at}}}'.encode()).at
        findings = request.app.state.watcher.recent(session.id)
        analysis = read.get_snapshot(service, session.id).analysis
        profile = profiles.profile(analysis, findings, settings, moved, (across, up))
        shown = profile.responses if profile else []
        mapped = next((each for each in shown if each.name == response), findings.response)
        return page(request, "profiler.html", session=session, profile=profile, mapped=mapped)

    return await workers.in_thread(show)


@router.get("/plates", dependencies=FOR_VIEWERS)
def plates_page(
    request: Request, service: TheService, session: TheSession, findings: TheFindings, plate: int = 0
) -> Response:
    """Shows the last plate that has a value, unless another is asked for."""
    plates = browse.list_plates(service, session.id)
    wanted = [each for each in plates if each.number == plate] or plates[-2:]
    maps = [browse.get_plate(service, session.id, each, findings) for each in wanted]
    shown = max(maps, key=lambda each: (bool(each.measured), each.number), default=None)
    return page(request, "plates.html", session=session, findings=findings, plates=plates, plate=shown)

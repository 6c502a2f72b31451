"""What a session has found."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from app import readable
from app.api import routing
from app.api.description import takes
from app.api.routing import VIEWER, SessionId, SmallBody, TheService, TheWorkers, reply
from app.inputs.base import convert, parse
from app.inputs.changes import PredictionRequest
from app.inputs.files import structured
from app.inputs.studies import TableInput
from app.sessions import read
from app.sessions.read import Predictions
from app.stateless import DesignView
from app.workers import Workers
from core.estimate import Estimate

router = routing.router("/sessions/{session_id}", "Results")
Form = Annotated[Literal["json", "text"], Query(description="`text` gives it as the commands print it.")]
_OR_TEXT: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}


@router.get("/estimate", response_model=Estimate, responses=_OR_TEXT, openapi_extra=takes(VIEWER))
async def get_estimate(
    session_id: SessionId,
    service: TheService,
    workers: TheWorkers,
    top: Annotated[int, Query(ge=1, le=100, description="How many of the best candidates to report.")] = 5,
    terms: Annotated[list[str] | None, Query(description="Analyse with other terms: a preset, or each term.")] = None,
    response: Annotated[str | None, Query(description="Whose effects to give; by default the first.")] = None,
    format: Form = "json",
    every: Annotated[bool, Query(alias="all", description="In text, list every effect.")] = False,
) -> Response:
    """In any phase, covering every response acknowledged so far."""
    other = convert(TableInput, structured({"terms": terms}, {})).terms if terms else None
    estimate = await workers.in_thread(read.get_estimate, service, session_id, top, other, response)
    if format == "json":
        return reply(estimate)
    delta = (await workers.in_thread(service.study, session_id)).options.delta
    return await _text(workers, readable.of_estimate(estimate, delta, every=every))


@router.post(
    "/predictions", response_model=Predictions, responses=_OR_TEXT, openapi_extra=takes(VIEWER, PredictionRequest)
)
async def predict(
    session_id: SessionId, body: SmallBody, service: TheService, workers: TheWorkers, format: Form = "json"
) -> Response:
    """At any settings: an interval for the mean there, and one for a single new response. It changes nothing."""
    request = await workers.on_body(body, parse, PredictionRequest, body)
    found = await workers.in_thread(read.predict, service, session_id, request)
    if format == "json":
        return reply(found)
    return await _text(workers, readable.of_forecasts(request.settings, found.predictions))


async def _text(workers: Workers, parts: Iterable[readable.Part]) -> Response:
    """It holds users' text, which no browser may take for a page."""
    text = await workers.in_thread(readable.as_text, parts)
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})


@router.get("/design", response_model=DesignView, openapi_extra=takes(VIEWER))
def get_design(session_id: SessionId, service: TheService) -> Response:
    """The exploration distribution and its certificate. A 409 while the session is `designing`."""
    return reply(read.get_design(service, session_id))

"""The page that creates a session, and the parts of it that its script asks for. None of them stores anything."""

from anyio import to_thread
from fastapi import Request, Response

from app.api.routing import TheWorkers, read_body
from app.dashboard import previews, routing
from app.dashboard.rendering import page
from app.dashboard.routing import FOR_THE_ADMIN
from app.dashboard.study_form import table_in

router = routing.router()
parts = routing.parts_router("/new", FOR_THE_ADMIN)


@router.get("/new", dependencies=FOR_THE_ADMIN)
def new_page(request: Request) -> Response:
    return page(request, "new.html")


@parts.post("/preview")
async def preview(request: Request, workers: TheWorkers) -> Response:
    body = await read_body(request)
    found = await workers.on_body(table_in(body), previews.preview, body)
    return await to_thread.run_sync(lambda: page(request, "parts/preview.html", preview=found))


@parts.post("/request")
async def session_request(request: Request, workers: TheWorkers) -> Response:
    body = await read_body(request)
    return Response(await workers.on_body(table_in(body), previews.request, body), media_type="application/json")


@parts.post("/plan")
async def plan(request: Request, workers: TheWorkers) -> Response:
    made = await workers.for_caller(request.receive, previews.plan, await read_body(request))
    return page(request, "parts/plan.html", plan=made)

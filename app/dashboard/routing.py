"""What every page shares: who may see it, and how its errors are shown."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from app.api import access, problems
from app.api.routing import ADMIN, OPERATOR, VIEWER, check_address
from app.callers import Role
from app.dashboard.rendering import page
from app.errors import UnauthenticatedError
from app.sessions import read
from app.sessions.findings import Findings
from app.sessions.views import Session


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def show(request: Request) -> Response:
            accepted = request.headers.get("accept", "")
            if problems.MEDIA_TYPE in accepted:
                # A program, such as the client when it fetches a report, gets its errors as the API gives them.
                check_address(request)
                return await handle(request)
            try:
                check_address(request)
                return await handle(request)
            except UnauthenticatedError:
                if "text/html" in accepted and not access.browser_key(request):
                    # A browser that navigates. The shell's script asks again, with the key.
                    return page(request, "shell.html")
                wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
                return RedirectResponse("/sign-in" + ("" if wanted == "/" else f"?{urlencode({'next': wanted})}"), 303)
            except Exception as error:
                problem = problems.describe(error)
                if problem.status == 500:
                    raise
                return page(request, "problem.html", status=problem.status, problem=problem)

        return show


def router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, include_in_schema=False, route_class=_PageRoute)


def parts_router(prefix: str, allowed: list[Any]) -> APIRouter:
    """For what a form calls on its way to the API. Its errors go to the script, as the API's do."""
    return APIRouter(prefix=prefix, include_in_schema=False, dependencies=allowed)


def _signed_in(roles: tuple[Role, ...]) -> Any:
    async def check(request: Request) -> None:
        request.state.caller = caller = await access.identify(request)
        caller.check(roles, request.path_params.get("session_id"))

    return Depends(check)


FOR_VIEWERS = [_signed_in(VIEWER)]
FOR_OPERATORS = [_signed_in(OPERATOR)]
FOR_THE_ADMIN = [_signed_in(ADMIN)]


def _session(request: Request, session_id: str) -> Session:
    return read.get_session(request.app.state.service, session_id)


async def _findings(request: Request, session_id: str, response: str | None = None) -> Findings:
    state = request.app.state
    # Only a page that keeps itself up to date sends a version, and nobody is waiting for that.
    patience = (0.0,) if "if-none-match" in request.headers else ()
    return await state.workers.in_thread(state.watcher.recent, session_id, response, *patience)


TheSession = Annotated[Session, Depends(_session)]
TheFindings = Annotated[Findings, Depends(_findings)]

"""The page, and the reads and actions that it asks for. docs/internals/page.md lists them."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import trio
from starlette.applications import Starlette
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from optmemd.commands.checkouts import checking
from optmemd.commands.context import Context, Host, Request
from optmemd.commands.dispatch import failure
from optmemd.commands.page.actions import Action, perform
from optmemd.commands.page.screens import SCREENS, NoSuchMemory, in_memory
from optmemd.commands.page.stamps import ChangedMeanwhile
from optmemd.core.names import GLOBAL
from optmemd.frontends.page.access import Access
from optmemd.page.document import Document
from optmemd.projects.library import Library

_GIT_SECONDS = 1.5
MAX_BODY_BYTES = 64_000
_STATUSES: dict[type, int] = {NoSuchMemory: 410, ChangedMeanwhile: 409}


class Application:
    def __init__(self, request: Request, host: Host, access: Access) -> None:
        self._request, self._host, self._access = request, host, access
        self._idle: list[Library] = []  # each is for one thread at a time
        document = Document(is_live=True)
        self._page = b"".join(document.chunks())
        self._headers = {
            "content-security-policy": f"{document.policy}; frame-ancestors 'none'",
            "cache-control": "no-store",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
        }
        self._routes = Starlette(
            routes=[
                Route("/", self._document),
                Route("/ticket", self._ticket, methods=["POST"]),
                Route("/api/1/action", self._action, methods=["POST"]),
                Route("/api/1/{screen}", self._screen, methods=["GET", "POST"]),
            ]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(HttpRequest(scope)) if scope["type"] == "http" else None
        await (refusal or self._routes)(scope, receive, send)

    def _refusal(self, http: HttpRequest) -> Response | None:
        if not self._access.is_from_our_page(http.headers):
            return self._error(
                403,
                f"This server answers only its own page, at 127.0.0.1:{self._access.port}. "
                "If you forward its port, keep that number, or choose a free one with --port.",
            )
        if http.scope["path"] not in ("/", "/ticket") and not self._access.has_token(http.headers):
            return self._error(401, "Open the whole address that memo view --serve printed.")
        length = http.headers.get("content-length", "")
        if http.method == "POST" and not (length.isdecimal() and int(length) <= MAX_BODY_BYTES):
            return self._error(413, f"Too long: send at most {MAX_BODY_BYTES:,} bytes.")
        return None

    async def _document(self, http: HttpRequest) -> Response:
        return Response(self._page, headers=self._headers, media_type="text/html")

    async def _ticket(self, http: HttpRequest) -> Response:
        ticket = (await http.body()).decode(errors="replace")
        if http.client and self._access.redeem(ticket, http.client.port):
            return self._json(200, {"token": self._access.token})
        return self._error(401, "This link is used up. Open the address that was printed.")

    async def _screen(self, http: HttpRequest) -> Response:
        query, screen = dict(http.query_params), SCREENS.get(http.path_params["screen"])
        if not screen:
            return self._error(404, "The page has no such screen.")
        if http.method == "POST":  # for what is too long for an address
            query.update(parse_qsl((await http.body()).decode(errors="replace")))
        return await self._answer(http, lambda context: screen(context, query))

    async def _action(self, http: HttpRequest) -> Response:
        try:
            action = _action_from(await http.json())
        except (ValueError, TypeError, RecursionError):
            return self._error(400, "Send an action as JSON, with its name, ids and stamps.")
        return await self._answer(http, partial(perform, action=action), can_abandon=False)

    async def _answer(
        self, http: HttpRequest, work: Callable[[Context], object], can_abandon: bool = True
    ) -> Response:
        name = http.query_params.get("memory", GLOBAL)
        return await trio.to_thread.run_sync(self._run, name, work, abandon_on_cancel=can_abandon)

    def _run(self, name: str, work: Callable[[Context], object]) -> Response:
        request = self._request._replace(today=time.strftime("%Y-%m-%d"), seen=None)
        try:
            library = self._idle.pop()
        except IndexError:
            library = Library(request.store)
        try:
            with checking(Context(request, library), _GIT_SECONDS) as checkouts:
                # The folder chooses the checkout, but only the page chooses the memory.
                context = in_memory(Context(request._replace(cwd=""), library, self._host), name)
                return self._json(200, checkouts.mark_all(work(context)))
        except Exception as error:
            status = _STATUSES.get(type(error), 422)
            return self._error(status, failure(request, error).err.strip())
        finally:
            self._idle.append(library)

    def _error(self, status: int, message: str) -> Response:
        return self._json(status, {"error": message})

    def _json(self, status: int, value: object) -> Response:
        return Response(json.dumps(value), status, self._headers, "application/json")


def _action_from(fields: Any) -> Action:
    action = Action(**fields)
    are_lists = isinstance(action.ids, list) and isinstance(action.stamps, list)
    texts = [action.name, action.text, action.choice, *action.ids, *action.stamps]
    texts += {**action.details}.values()
    if not (are_lists and all(isinstance(each, str) for each in texts)):
        raise TypeError
    return action._replace(
        allow_secret=action.allow_secret is True, is_warned=action.is_warned is True
    )

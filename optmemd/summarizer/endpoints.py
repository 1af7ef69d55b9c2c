"""Models behind HTTP: OpenAI-compatible servers, and Anthropic's Messages API."""

import json
import os
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx
import trio

from optmemd.core.text import clipped, harmless
from optmemd.machine import approved_key, environment
from optmemd.machine.settings import Settings
from optmemd.summarizer.grounding import Rejected
from optmemd.summarizer.model import MAX_ANSWER_BYTES, CutOff, ModelError, require_finished

ANTHROPIC_VERSION = "2026-10-21"
MAX_RETRY_AFTER_SECONDS = 120
_PASSING_STATUSES = (408, 409, 429)
_BAD_REQUEST = (400, 422)
_TOKENS_FOR_THINKING = 8192


class _Refusal(ModelError):
    def __init__(self, response: httpx.Response, detail: str, body: str) -> None:
        self.status, self.body = response.status_code, body
        wait = _retry_after(response.headers)
        passing = self.status in _PASSING_STATUSES or self.status >= 500
        lasting = not passing or "insufficient_quota" in body or wait > MAX_RETRY_AFTER_SECONDS
        super().__init__(f"the endpoint answered {self.status}: {detail}", lasting, wait)


class _Endpoint:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._variables = approved_key.in_this_process(settings)
        self._variables |= environment.for_part(settings, "summarizer")
        self._max_tokens = settings.number("summarizer.max_tokens")
        self._may_grow = "summarizer.max_tokens" not in settings.values
        self._optional: dict[str, object] = {}  # fields that ask for little thinking
        self._limit_names = ["max_tokens"]  # the one in use, and any to try next
        self._tls: Any = None

    async def complete(self, prompt: str) -> str:
        """Learns from refusals and cut answers what this server takes, and what its model needs."""
        max_tokens, optional = self._max_tokens, self._optional
        limit_name, *other_names = self._limit_names
        messages = [{"role": "user", "content": prompt}]
        usual_tokens = self._settings.number("summarizer.max_tokens")
        try:
            return await self._ask({"messages": messages, limit_name: max_tokens, **optional})
        except CutOff:
            if self._may_grow:
                self._max_tokens, self._may_grow = _TOKENS_FOR_THINKING, False
            raise
        except _Refusal as refusal:
            if refusal.status not in _BAD_REQUEST:
                raise
            if other_names and other_names[0] in refusal.body:
                self._limit_names = other_names
            elif max_tokens != usual_tokens:
                self._max_tokens = usual_tokens
            elif optional:
                self._optional = {}
            else:
                raise
        return await self.complete(prompt)

    async def _ask(self, fields: dict[str, object]) -> str:
        raise NotImplementedError

    def _key(self) -> str:
        key = ""
        if path := os.path.expanduser(self._settings.text("summarizer.key_file")):
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    if os.fstat(file.fileno()).st_mode & 0o077:
                        raise ModelError("others can read summarizer.key_file; chmod 600 it", True)
                    key = file.read(4096).strip()
            except OSError as error:
                raise ModelError(f"summarizer.key_file: {error.strerror}", True) from None
        elif name := self._settings.text("summarizer.key_env"):
            key = self._variables.get(name, "").strip()
            if not key:
                raise ModelError(
                    f"the variable {name} is not set, or not to the key that you approved; set it "
                    "and run memo daemon restart, or use summarizer.key_file",
                    lasting=True,
                )
        if not (key.isascii() and key.isprintable()):
            raise ModelError("the key must be one line of ASCII", True)
        return key

    async def _post(self, url: str, headers: dict[str, str], key: str, **fields: object) -> Any:
        if not (model := self._settings.text("summarizer.model")):
            raise ModelError("summarizer.model is not set", True)
        self._tls = self._tls or await trio.to_thread.run_sync(tls_context, self._variables)
        try:
            proxy = proxy_for(url, self._variables)
            client = httpx.AsyncClient(verify=self._tls, proxy=proxy, trust_env=False, timeout=None)
        except (ValueError, ImportError, httpx.InvalidURL):  # their text may hold its password
            raise ModelError("the proxy must be an http(s):// URL", lasting=True) from None
        body = b""
        try:
            async with (
                client,
                client.stream(
                    "POST", url, headers=headers, json={"model": model, **fields}
                ) as reply,
            ):
                async for chunk in reply.aiter_bytes():
                    if len(body := body + chunk) > MAX_ANSWER_BYTES:
                        raise ModelError("the endpoint's answer is over 1 MiB")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ModelError(
                f"cannot reach {urlsplit(url).netloc}: {type(error).__name__}"
            ) from None
        text = body.decode(errors="replace")
        text = text.replace(key, "[key]") if key and reply.status_code != 200 else text
        try:
            parsed = json.loads(text)
        except ValueError:
            parsed = None
        if reply.status_code != 200:
            raise _Refusal(reply, _error_detail(parsed, text, reply.status_code), text)
        return parsed


class OpenAIModel(_Endpoint):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        base = settings.text("summarizer.url").rstrip("/").removesuffix("/chat/completions")
        self._url = f"{base}{'' if urlsplit(base).path else '/v1'}/chat/completions"
        # Ollama reads only the first name, and OpenAI's reasoning models take only the second.
        official = urlsplit(base).hostname == "api.openai.com"
        self._limit_names = [*([] if official else ["max_tokens"]), "max_completion_tokens"]
        self._optional = {"reasoning_effort": "none"}

    async def _ask(self, fields: dict[str, object]) -> str:
        key = self._key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        reply = await self._post(self._url, headers, key, **fields)
        try:
            choice = reply["choices"][0]
            require_finished(choice.get("finish_reason"))
            if choice["message"].get("refusal"):
                raise Rejected("It declined.")
            return _text_of(choice["message"].get("content"))
        except (LookupError, TypeError, AttributeError):
            raise ModelError("the answer is not a chat completion; check summarizer.url") from None


class AnthropicModel(_Endpoint):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        base = settings.text("summarizer.url") or "https://api.anthropic.com"
        self._url = base.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
        self._optional = {"output_config": {"effort": "low"}}

    async def _ask(self, fields: dict[str, object]) -> str:
        key = self._key()
        headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        try:
            reply = await self._post(self._url, headers, key, **fields)
        except _Refusal as refusal:
            refusal.lasting |= refusal.status == 429 and not refusal.retry_after  # the spend cap
            raise
        try:
            require_finished(reply.get("stop_reason"))
            return _text_of(reply["content"])
        except (LookupError, TypeError, AttributeError):
            raise ModelError("the answer is not a message; check summarizer.url") from None


def _text_of(content: Any) -> str:
    """A string, nothing, or a list of parts, of which some may be thoughts."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))


def _error_detail(parsed: Any, text: str, status: int) -> str:
    if status == 401:  # some servers repeat part of the key
        return "the key was not accepted"
    with suppress(LookupError, TypeError):
        text = str(parsed["error"]["message"])
    return clipped(harmless(text), 160)


def _retry_after(headers: httpx.Headers) -> float:
    with suppress(KeyError, ValueError):
        return max(0.001, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.001, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.001, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0


_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str, variables: Mapping[str, str]) -> str | None:
    target = urlsplit(url)
    lowered = {name.lower(): value for name, value in variables.items()}
    exempt = {"no": lowered.get("no_proxy", "")}
    if target.hostname in _LOOPBACK or proxy_bypass_environment(target.netloc, exempt):
        return None
    proxy = lowered.get(f"{target.scheme}_proxy") or lowered.get("all_proxy")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def tls_context(variables: Mapping[str, str]) -> ssl.SSLContext:
    file, folder = variables.get("SSL_CERT_FILE"), variables.get("SSL_CERT_DIR")
    if not (file or folder):
        return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise ModelError(f"SSL_CERT_FILE cannot be read: {error.strerror}", True) from None

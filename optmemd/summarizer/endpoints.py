"""Models behind HTTP: OpenAI-compatible servers, and Anthropic's Messages API."""

import json
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx
import trio

from optmemd.core.text import clipped, harmless
from optmemd.machine.settings import Settings
from optmemd.summarizer.grounding import Rejected
from optmemd.summarizer.model import MAX_ANSWER_BYTES, ModelError

ANTHROPIC_VERSION = "2026-10-21"
MAX_RETRY_AFTER_SECONDS = 120
_PASSING_STATUSES = (408, 409, 429)
_CUT_OFF = "It was cut off (summarizer.max_tokens). Answer at once, without reasoning."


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
        self._max_tokens = settings.number("summarizer.max_tokens")
        self._tls: Any = None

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
            key = os.environ.get(name, "").strip()
            if not key:
                advice = "set it and run memo daemon restart, or use summarizer.key_file"
                raise ModelError(f"the variable {name} is not set; {advice}", True)
        if not (key.isascii() and key.isprintable()):
            raise ModelError("the key must be one line of ASCII", True)
        return key

    async def _post(self, url: str, headers: dict[str, str], key: str, **fields: object) -> Any:
        if not (model := self._settings.text("summarizer.model")):
            raise ModelError("summarizer.model is not set", True)
        self._tls = self._tls or await trio.to_thread.run_sync(httpx.create_ssl_context)
        remote = urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1")  # no proxy else
        body = b""
        try:
            async with (
                httpx.AsyncClient(verify=self._tls, trust_env=remote, timeout=None) as client,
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
        self._limit_name = "max_completion_tokens" if official else "max_tokens"
        self._optional = {"reasoning_effort": "none"}

    async def complete(self, prompt: str) -> str:
        key, limit_name, optional = self._key(), self._limit_name, self._optional
        try:
            reply = await self._post(
                self._url,
                {"Authorization": f"Bearer {key}"} if key else {},
                key,
                messages=[{"role": "user", "content": prompt}],
                **{limit_name: self._max_tokens, **optional},
            )
        except _Refusal as refusal:
            if refusal.status not in (400, 422):
                raise
            if limit_name == "max_tokens" and "max_completion_tokens" in refusal.body:
                self._limit_name = "max_completion_tokens"
            elif optional:
                self._optional = {}
            else:
                raise
            return await self.complete(prompt)
        try:
            choice = reply["choices"][0]
            if choice.get("finish_reason") == "length":
                raise Rejected(_CUT_OFF)
            return str(choice["message"].get("content") or "")
        except (LookupError, TypeError, AttributeError):
            raise ModelError("the answer is not a chat completion; check summarizer.url") from None


class AnthropicModel(_Endpoint):
    async def complete(self, prompt: str) -> str:
        base = self._settings.text("summarizer.url") or "https://api.anthropic.com"
        url = base.rstrip("/").removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
        key = self._key()
        headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        messages = [{"role": "user", "content": prompt}]
        try:
            reply = await self._post(
                url, headers, key, messages=messages, max_tokens=self._max_tokens
            )
        except _Refusal as refusal:
            refusal.lasting |= refusal.status == 429 and not refusal.retry_after  # the spend cap
            raise
        try:
            if reply.get("stop_reason") in ("max_tokens", "refusal"):
                raise Rejected(_CUT_OFF if reply["stop_reason"] == "max_tokens" else "It declined.")
            return "".join(part["text"] for part in reply["content"] if part["type"] == "text")
        except (LookupError, TypeError, AttributeError):
            raise ModelError("the answer is not a message; check summarizer.url") from None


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

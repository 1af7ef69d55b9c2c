"""The proxy and the certificates of a call, from the given variables and never the process's."""

import ssl
from collections.abc import Mapping
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from optmemd.summarizer.model import ModelError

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

"""Who may call: API keys, or without them, only this machine and no web page."""

import hashlib
import hmac
import re
from ipaddress import ip_address

from starlette.types import Scope

from app.errors import Problem
from app.operations.context import Caller, only_predictions
from app.settings import Settings

_PROBES = {"/health", "/ready"}
PUBLIC_PATHS = {*_PROBES, "/", "/docs", "/openapi.json"}
DOCS_ASSETS = "/docs/assets"
ANONYMOUS = Caller("")
# All that a key for predictions may ask. Any other request is refused, and so any new endpoint too.
_FOR_PREDICTIONS = re.compile(r"POST /predict|GET /kinds|GET /fit/[^/]+(/summary)?")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().removesuffix(".") == "localhost"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [(Caller(key.name, key.predicts_only), _digest(key.secret.encode())) for key in settings.api_keys]
        self._hosts, self._origins = settings.allowed_hosts, settings.cors_origins

    def caller(self, scope: Scope, headers: dict[str, str]) -> Caller:
        """Raises if they may not make this request."""
        path = scope["path"].removeprefix(scope["root_path"]) or "/"
        if path in _PROBES:  # Kubernetes calls them by the pod's address, and they tell nothing.
            return ANONYMOUS
        if self._hosts or not self._keys:
            self._check_host(headers.get("host", ""))
        if not self._keys:
            if scope["method"] not in ("GET", "HEAD") and not {"*", headers.get("origin")} & set(self._origins):
                _refuse_other_sites(headers)
            return ANONYMOUS
        if path in PUBLIC_PATHS or path.startswith((f"{DOCS_ASSETS}/", "/workbench/")):
            return ANONYMOUS
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        # Digests are all of one length, and every key is compared, so that timing tells nothing.
        given = _digest(secret.strip().encode("latin-1"))
        callers = [caller for caller, digest in self._keys if hmac.compare_digest(digest, given)]
        if scheme.lower() != "bearer" or not callers:
            raise Problem("unauthorized", "Send a valid API key as `Authorization: Bearer SECRET`.")
        if callers[0].predicts_only and not _FOR_PREDICTIONS.fullmatch(f"{scope['method']} {path}"):
            raise only_predictions()
        return callers[0]

    def _check_host(self, header: str) -> None:
        """A web page could otherwise point a name of its own at this address, and read the answers."""
        host = header.lower() if header.endswith("]") else header.lower().rsplit(":", 1)[0]
        if not (host == "127.0.0.1" or host in self._hosts or "*" in self._hosts or is_loopback(host)):
            detail = "The service does not answer to this host name. Add it to FITLINE_ALLOWED_HOSTS."
            raise Problem("forbidden_host", detail)


def _refuse_other_sites(headers: dict[str, str]) -> None:
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    foreign_origin = origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()
    # A proxy may rewrite Host, so the browser's own word on the site comes first.
    if site in ("cross-site", "same-site") or (foreign_origin and site != "same-origin"):
        raise Problem("cross_site_request", "Without API keys, the service takes no changes from other sites' pages.")


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()

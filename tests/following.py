"""Following the service's suggestions as a client would: by laying their fields over the request."""

import json
import re
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    fields: dict
    files: dict | None
    query: dict
    headers: dict

    @classmethod
    def of(cls, method, url, options):
        path, _, query = url.partition("?")
        query = dict(pair.split("=", 1) for pair in query.split("&") if pair) | dict(options.get("params") or {})
        fields = options.get("json") or options.get("data") or json.loads(options.get("content") or "{}")
        headers = {name: value for name, value in (options.get("headers") or {}).items() if name == "Authorization"}
        return cls(method, path, dict(fields), options.get("files"), query, headers)

    def with_fields(self, changes):
        place = "query" if self.method == "GET" else "fields"
        merged = {name: value for name, value in (getattr(self, place) | changes).items() if value is not None}
        return replace(self, **{place: merged})

    def options(self):
        if self.files:
            form = {name: json.dumps(own) if isinstance(own, dict) else own for name, own in self.fields.items()}
            return {"data": form, "files": self.files, "params": self.query, "headers": self.headers}
        body = {} if self.method == "GET" else {"content": json.dumps(self.fields)}
        return body | {"params": self.query, "headers": self.headers | {"Content-Type": "application/json"}}


def causes(answer):
    """The answer's problem, warnings and findings, with those of its groups."""
    groups = [part for group in answer.get("groups") or [] for part in (group.get("model"), group.get("error")) if part]
    own = [answer] if "code" in answer else [*answer.get("warnings", []), *answer.get("findings", [])]
    return own + [cause for group in groups for cause in causes(group)]


def identity(cause):
    return cause.get("code"), cause.get("detail") or cause["message"]


class Follower:
    def __init__(self, send):
        self._send, self._fits = send, {}

    def follow_all(self, method, url, options, response):
        if "json" not in response.headers.get("content-type", "") or url.startswith(("/jobs", "/openapi")):
            return
        if "Content-Encoding" in (options.get("headers") or {}):
            return
        if b'"suggestions":[{' not in response.content and not (url == "/fit" and response.status_code == 201):
            return
        request, answer = Request.of(method, url, options), response.json()
        if request.path == "/fit" and answer.get("id"):
            self._fits[answer["id"]] = request
        # What a summary or a finding suggests is for the fit, and what a stored table's profile does is for its upload.
        if response.is_success and re.fullmatch(r"/fit/(import|[^/]+(/summary|/diagnostics)?)", request.path):
            if request.path not in ("/fit/groups", "/fit/cross-validate"):
                request = self._fits.get(answer.get("model_id") or answer.get("id"))
        elif response.is_success and method == "GET" and request.path.startswith("/datasets"):
            request = None
        for cause in causes(answer) if request else ():
            for suggestion in cause["suggestions"]:
                self._follow(request.with_fields(suggestion["fields"]), cause, suggestion)

    def _follow(self, request, cause, suggestion):
        if request.path in ("/fit", "/fit/groups") and "store" not in request.fields:
            request = request.with_fields({"store": False, "ttl_seconds": None})
        response = self._send(request.method, request.path, **request.options())
        answer = response.json() if "json" in response.headers["content-type"] else {}
        if response.status_code == 201:
            self._send("DELETE", response.headers["Location"], headers=request.headers)
        about = f"{suggestion} for {identity(cause)} gave {response.text[:400]}"
        assert suggestion["label"], about
        assert response.status_code < 500, about
        assert identity(cause) not in map(identity, causes(answer)), about
        # Only a request that was refused already may have a second fault in its fields.
        assert answer.get("code") not in ("invalid_request", "not_supported", "formula_syntax") or "detail" in cause, (
            about
        )
        assert not {fault["field"] for fault in answer.get("errors", [])} & suggestion["fields"].keys(), about

"""Accepting work to be done later, doing it, and asking after it."""

import secrets
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from app.datasets.roots import Place
from app.engine.supervision import checkpoint
from app.formula.rewriting import suggesting
from app.operations import correlation, datasets, fitting, prediction
from app.operations.context import Caller, Context, Resources
from app.operations.once import Once
from app.operations.results import Answer
from app.records.old.format_3 import job_request_from_format_3
from app.schemas.datasets import DatasetRequest
from app.schemas.fit import FitRequest, GroupsRequest
from app.schemas.jobs import Job, JobHeader, JobKind, JobList
from app.schemas.matrix import MatrixRequest
from app.schemas.queries import PageQuery
from app.schemas.scores import CrossValidationRequest
from app.schemas.table import FileOptions, TableRequest
from app.store.answers import Receipt, write_once
from app.store.jobs import Work
from app.store.leases import Lease, LeaseLost
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.text import blocks, spooled
from app.tables.formats.upload import Upload
from app.version import FORMAT

_OPERATIONS: dict[JobKind, tuple[type[TableRequest], Callable[[Context, Any], BaseModel | Answer]]] = {
    "fit": (FitRequest, partial(fitting.fit_model, key=None)),
    "fit_groups": (GroupsRequest, partial(fitting.fit_groups, key=None)),
    "cross_validate": (CrossValidationRequest, prediction.cross_validate_formula),
    "correlate_matrix": (MatrixRequest, correlation.correlate_matrix),
    "create_dataset": (DatasetRequest, partial(datasets.create_dataset, key=None)),
}


def submit(context: Context, kind: JobKind, request: TableRequest, key: str | None) -> Answer:
    """The request and its file are stored with the job, so that any worker can take it up."""
    once, upload = Once(context, request, key, purpose="job"), context.upload

    def accept() -> bytes:
        if isinstance(request, DatasetRequest) and request.uri is not None:
            context.roots.require(Place.of(request.uri))
        elif not context.source(request).was_sent:
            context.source(request).open([])  # Refuses it, in the usual words.
        asked = {
            "format": FORMAT,
            "request": request.model_dump(),  # With every default, as a later release may have others.
            "file": upload and upload.options.model_dump(exclude_unset=True),
        }
        fields, job_id = to_json(asked, inf_nan_mode="constants"), f"j_{secrets.token_hex(16)}"
        size = len(fields) + (upload.file.seek(0, 2) if upload else 0)
        checkpoint(cells=size / 8)
        inputs = chain([fields], blocks(upload.file, holds_lock=True) if upload else ())
        receipt = once.receipt(job_id.encode())
        work = Work(kind, _describe(kind, request), request.dataset_id)
        return context.store.jobs.accept(receipt, job_id, work, inputs, size)

    return get_job(context, once.answer(accept).json.decode())


def _describe(kind: JobKind, request: TableRequest) -> str:
    named = request.model_dump(include={"name", "formula", "response", "uri"}, exclude_none=True).values()
    # PostgreSQL holds no NUL in a text, so characters that cannot be printed are left out.
    words = "".join(filter(str.isprintable, ", ".join(named)[:200]))
    return f"{kind.replace('_', ' ').capitalize()}: {words or request.dataset_id or 'a table'}"


def perform(resources: Resources, lease: Lease) -> None:
    """Does what the job was asked, and records its result."""
    shape, operation = _OPERATIONS[lease.kind]
    if (fields := next(inputs := lease.inputs(), None)) is None:
        raise LeaseLost
    asked = from_json(fields)
    if "format" not in asked:
        asked["request"] = job_request_from_format_3(lease.kind, asked["request"])
    request = shape(**asked["request"])
    with spooled(inputs) as file, suggesting(request, () if asked["file"] is None else FileOptions.model_fields):
        upload = None if asked["file"] is None else Upload(SharedFile(file), FileOptions(**asked["file"]))
        result = operation(Context(Caller(lease.owner), resources, upload, lease), request)
    if lease.is_held():  # A job that stores something has ended along with that.
        answer = result if isinstance(result, Answer) else Answer.of(result, resources.limits)
        write_once(resources.store.database, Receipt(lease.owner, answer.json), len(answer.json), lambda _: {}, lease)


def get_job(context: Context, job_id: str) -> Answer:
    return _as_answer(*context.store.jobs.get(context.owner, job_id))


def _as_answer(header: JobHeader, result: bytes | None) -> Answer:
    # The result is spliced in as it was stored, as it may be large.
    return Answer(
        b'%s,"result":%s}' % (Job(**vars(header)).model_dump_json(exclude={"result"}).encode()[:-1], result or b"null")
    )


def list_jobs(context: Context, query: PageQuery) -> JobList:
    return context.store.jobs.page(context.owner, query)


def delete_job(context: Context, job_id: str) -> Answer:
    """Cancels a job that is unfinished, and erases one that has ended. Returns its last state."""
    header, result = context.store.jobs.get(context.owner, job_id)
    if header.status in ("queued", "running"):
        context.store.jobs.cancel(context.owner, job_id)
        return get_job(context, job_id)
    context.store.jobs.expire(context.owner, job_id)
    context.store.erase_deleted()
    return _as_answer(header, result)

"""Work that goes on after its request has been answered."""

from datetime import datetime
from typing import Literal

from app.schemas.base import Result, Shape
from app.schemas.datasets import DatasetSummary
from app.schemas.matrix import CorrelationMatrix
from app.schemas.problem import ProblemDetails
from app.schemas.scores import CrossValidation
from app.schemas.summary import GroupFits, Summary

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobKind = Literal["fit", "fit_groups", "cross_validate", "correlate_matrix", "create_dataset"]


class JobHeader(Shape):
    id: str
    """The job's id."""
    kind: JobKind
    """What was asked for."""
    description: str
    """The formula, or whatever else tells this job from others."""
    status: JobStatus
    """The job's state. `succeeded`, `failed` and `cancelled` are final."""
    progress: float
    """From 0 to 1. It is an estimate, and starts again if another worker takes the job up."""
    created_at: datetime
    """When it was accepted."""
    expires_at: datetime | None
    """When it will be deleted; null until it has ended."""
    error: ProblemDetails | None
    """If it failed: what the request would have been refused with."""


class Job(Result, JobHeader):
    result: Summary | GroupFits | CrossValidation | CorrelationMatrix | DatasetSummary | None = None
    """If it succeeded: what the request would have answered."""


class JobList(Result):
    jobs: list[JobHeader]
    """The jobs, newest first and without their results."""
    next_cursor: str | None
    """Send this as `cursor` for the next page; null on the last."""

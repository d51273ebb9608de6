from typing import Annotated

from fastapi import Path, Query, Response

from app.api.call import Call
from app.api.responses import created, located
from app.api.route import new_router
from app.operations import jobs
from app.schemas.jobs import Job, JobKind, JobList
from app.schemas.queries import PageQuery
from app.schemas.table import TableRequest

router = new_router("Jobs")
JobId = Annotated[str, Path(description="A job's id.")]
# With a type here, a generated client would have to tell a job from a result at every call, even without the header.
AS_JOB = located(202, None, "Accepted, with `Prefer: respond-async`. The body is the job, as `Location` gives it.")


async def accept(call: Call, kind: JobKind, body: TableRequest) -> Response:
    response = created(call, "/jobs", await call.run(jobs.submit, kind, body, call.key), 202)
    response.headers["Preference-Applied"] = "respond-async"
    return response


@router.get("/jobs", operation_id="listJobs", summary="List jobs")
async def list_jobs(call: Call, query: Annotated[PageQuery, Query()]) -> JobList:
    """Lists your own jobs, newest first."""
    return await call.run(jobs.list_jobs, query)


@router.get("/jobs/{job_id}", operation_id="getJob", summary="Ask after a job", response_model=Job)
async def get_job(call: Call, job_id: JobId) -> Response:
    """Gives the job's progress; and once it has ended, its result or its error."""
    return await call.answer(jobs.get_job, job_id)


@router.delete("/jobs/{job_id}", operation_id="cancelJob", summary="Cancel or erase a job", response_model=Job)
async def delete_job(call: Call, job_id: JobId) -> Response:
    """An unfinished job is cancelled, and stores nothing. One that has ended is erased, though not what it stored."""
    return await call.answer(jobs.delete_job, job_id)

from fastapi import Response

from app.api.call import ONCE_OR_AS_JOB, Call
from app.api.route import new_router
from app.api.routes.jobs import AS_JOB, accept
from app.operations import correlation
from app.schemas.correlation import (
    Correlation,
    CorrelationDifference,
    CorrelationRequest,
    DifferenceRequest,
    SummaryCorrelation,
    SummaryStatistics,
)
from app.schemas.matrix import CorrelationMatrix, MatrixRequest

router = new_router("Correlation")


@router.post("/correlation", operation_id="correlate", summary="Correlate two columns", response_model=Correlation)
async def pair(call: Call, body: CorrelationRequest) -> Response:
    """Pearson's, Spearman's or Kendall's correlation with its test and interval, as R's `cor.test` gives them."""
    if call.is_small and correlation.is_instant(body):
        return call.answer_now(correlation.correlate, body)
    return await call.answer(correlation.correlate, body)


@router.post(
    "/correlation-matrix",
    operation_id="correlateMatrix",
    summary="Correlate every pair of columns",
    response_model=CorrelationMatrix,
    responses=AS_JOB,
    openapi_extra=ONCE_OR_AS_JOB,
)
async def matrix(call: Call, body: MatrixRequest) -> Response:
    """Each cell equals `/correlation` on that pair. The p-values are also given adjusted for their number."""
    if call.wants_job:
        return await accept(call, "correlate_matrix", body)
    return await call.answer(correlation.correlate_matrix, body)


@router.post("/correlation/from-summary", operation_id="correlateSummary", summary="Test a published correlation")
async def from_summary(call: Call, body: SummaryStatistics) -> SummaryCorrelation:
    """The test and interval from r and n alone; with the means and deviations, also the regression line."""
    return await call.run(correlation.correlate_summary, body)


@router.post("/correlation/compare", operation_id="compareCorrelations", summary="Compare two correlations")
async def compare(call: Call, body: DifferenceRequest) -> CorrelationDifference:
    """Fisher's z test for two samples, or Williams' t for two correlations that share a column; Zou's interval."""
    return await call.run(correlation.compare_correlations, body)

from app.analysis.correlate import correlate, correlate_summary
from app.analysis.difference import compare_correlations
from app.analysis.matrix import correlate_matrix, read_matrix
from app.api.call import Call
from app.api.route import instant, new_router, quick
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


@router.post("/correlation", operation_id="correlate", summary="Correlate two columns")
@instant
def correlation(call: Call, body: CorrelationRequest) -> Correlation:
    """Pearson's, Spearman's or Kendall's correlation with its test and interval, as R's `cor.test` gives them."""
    if body.method != "pearson":
        call.leave_loop()
    return correlate(*call.pair(body), body)


@router.post("/correlation-matrix", operation_id="correlateMatrix", summary="Correlate every pair of columns")
def matrix(call: Call, body: MatrixRequest) -> CorrelationMatrix:
    """Each cell equals `/correlation` on that pair. The p-values are also given adjusted for their number."""
    table = call.table(body)
    return correlate_matrix(table, read_matrix(table, body), body)


@router.post("/correlation/from-summary", operation_id="correlateSummary", summary="Test a published correlation")
@quick
def from_summary(call: Call, body: SummaryStatistics) -> SummaryCorrelation:
    """The test and interval from r and n alone; with the means and deviations, also the regression line."""
    return correlate_summary(body)


@router.post("/correlation/compare", operation_id="compareCorrelations", summary="Compare two correlations")
def compare(call: Call, body: DifferenceRequest) -> CorrelationDifference:
    """Fisher's z test for two samples, or Williams' t for two correlations that share a column; Zou's interval."""
    return compare_correlations(call.table_if_sent(body), body)

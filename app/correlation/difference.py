"""Whether two correlations differ, in two samples or in one."""

from math import isfinite, isnan, nan

from app.arrays import Ints
from app.correlation.bootstrap import bootstrap
from app.correlation.pair import complete_columns
from app.correlation.rows import checked_amounts
from app.engine.stream import Whole
from app.errors import invalid_field
from app.formula.selection import as_values, select
from app.notices import constant_column
from app.schemas.base import Notice
from app.schemas.correlation import CorrelationDifference, DifferenceRequest
from app.stats.correlation.pair import pearson
from app.stats.differences import fisher_z, overlap, williams_t, zou_interval
from app.stats.moments import centred
from app.stats.tests.tails import normal_p_value, t_p_value
from app.tables.source import TableSource
from app.tables.table import Table

_TWO_SAMPLES, _ONE_SAMPLE = ("r1", "n1", "r2", "n2"), ("x", "y1", "y2")
_EITHER = "Send r1, n1, r2 and n2 for two samples, or a table with x, y1 and y2 for one."


def compare_correlations(source: TableSource, request: DifferenceRequest) -> CorrelationDifference:
    table = source.was_sent
    needed, foreign = (_ONE_SAMPLE, _TWO_SAMPLES) if table else (_TWO_SAMPLES, (*_ONE_SAMPLE, "resamples", "seed"))
    for field in foreign:
        if getattr(request, field) is not None:
            raise invalid_field(field, f"it has no meaning {'beside' if table else 'without'} a table. {_EITHER}")
    given = [getattr(request, field) for field in needed]
    if None in given:
        raise invalid_field(needed[given.index(None)], f"it is needed. {_EITHER}")
    return _in_one_sample(source.open(given), given, request) if table else _in_two_samples(request.conf_level, *given)


def _in_two_samples(level: float, r1: float, n1: int, r2: float, n2: int) -> CorrelationDifference:
    z, (low, high) = fisher_z(r1, n1, r2, n2), zou_interval(r1, n1, r2, n2, 0, level)
    return CorrelationDifference(
        r1=r1, r2=r2, difference=r1 - r2, conf_low=low, conf_high=high, statistic=z, df=None, p_value=normal_p_value(z)
    )


def _in_one_sample(table: Table, names: list[str], request: DifferenceRequest) -> CorrelationDifference:
    selections = checked_amounts(table, Whole(select(table, as_values(names), None).whole()), names, None)
    pieces, usage = complete_columns(selections, names, fewest=4)
    x, y1, y2 = columns = pieces.whole()
    r1, r2, between, n = pearson(x, y1).r, pearson(x, y2).r, pearson(y1, y2).r, len(x)
    warnings = table.warnings + usage.warnings()
    warnings += [constant_column(name) for name, column in zip(names, columns, strict=True) if not centred(column)[2]]
    t = williams_t(r1, r2, between, n)
    low, high = zou_interval(r1, n, r2, n, overlap(r1, r2, between), request.conf_level)
    if not isnan(r1 + r2) and (1 in (abs(r1), abs(r2), abs(between)) or not isfinite(t)):
        message = "Some of the columns determine another exactly, so the difference has no test. Choose others."
        warnings.append(Notice(code="perfect_fit", message=message))
        t = low = high = nan

    def difference(rows: Ints) -> float:
        return pearson(x[rows], y1[rows]).r - pearson(x[rows], y2[rows]).r

    drawn = bootstrap(difference, n, 1, request, "two_sided", table.limits, warnings)
    return CorrelationDifference(
        r1=r1,
        r2=r2,
        difference=r1 - r2,
        conf_low=low,
        conf_high=high,
        statistic=t,
        df=n - 3,
        p_value=t_p_value(t, n - 3),
        bootstrap=drawn,
        source=table.source,
        warnings=warnings,
    )

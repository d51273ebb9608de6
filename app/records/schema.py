"""A model's record, field by field. Every field is required, and an unknown one is refused.

These classes are apart from those in memory, so a rename there cannot change what is stored. A change here needs a
new `FORMAT` and a step in `old/`, which tests/records holds it to.
"""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from app.arrays import Floats, Ints
from app.errors import WarningCode
from app.schemas.fit import FamilyName, FitMethod, LambdaRule, LinkName, Scheme, StdErrors
from app.schemas.table import Kind


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)


class IdentityRecord(Record):
    id: str | None
    name: str | None
    created_at: datetime
    expires_at: datetime | None


class SampleRecord(Record):
    units: dict[str, int]
    mean_weight: float


class SpecRecord(Record):
    formula: str
    method: FitMethod
    family: FamilyName
    link: LinkName
    std_errors: StdErrors
    conf_level: float
    subset: str | None
    weights: str | None
    cluster: str | None
    time: str | None
    lags: int | None
    event: str | None
    frequency: str | None
    sampling_weights: str | None
    strata: str | None
    sample: SampleRecord | None
    outcomes: tuple[str, ...]
    tau: float | None
    alpha: float | None
    lambda_: float | LambdaRule | None
    scheme: Scheme | None
    folds: int | None
    seed: int | None
    fold_by: str | None


class FactorRecord(Record):
    text: str
    levels: tuple[str, ...] | None
    suffixes: tuple[str, ...]
    ordered: bool


class TermRecord(Record):
    factors: tuple[FactorRecord, ...]


class RandomDesignRecord(Record):
    group: str
    intercept: bool
    terms: tuple[TermRecord, ...]


class CurveRecord(Record):
    text: str
    parameters: tuple[str, ...]
    start: tuple[float, ...] | None


class DesignRecord(Record):
    response: str
    intercept: bool
    terms: tuple[TermRecord, ...]
    offsets: tuple[str, ...]
    groupings: tuple[str, ...]
    random: tuple[RandomDesignRecord, ...]
    instruments: tuple[TermRecord, ...]
    curve: CurveRecord | None


class AsSentRecord(Record):
    value_labels: tuple[tuple[str, str], ...]
    is_ordered: bool
    kind: Kind | None
    spellings: tuple[tuple[str, str], ...]
    widened: bool


class ColumnRecord(Record):
    kind: Kind
    levels: tuple[str, ...]
    zones: tuple[str, ...]
    float32: bool
    sent: AsSentRecord


class VariableRecord(Record):
    name: str
    type: Kind
    min: float
    max: float
    levels: list[str] | None


class BasisRecord(Record):
    center: Floats
    kept: Ints
    whitening: Floats
    dependencies: Floats
    spreads: Floats
    sizes: Floats
    tolerances: Floats


class CovarianceRecord(Record):
    scale: float
    root: Floats | None
    df: float
    variations: Floats | None


class EstimatesRecord(Record):
    basis: BasisRecord
    coefficients: Floats
    centred: Floats
    origin: float
    whitened: Floats
    covariance: CovarianceRecord
    noise: float
    infinite: tuple[int, ...]


class SmearingRecord(Record):
    shift: float
    addition: float


class MeasuresRecord(Record):
    n: int
    df_residual: int
    residual_quartiles: list[float]
    log_likelihood: float
    parameters: int
    smearing: SmearingRecord | None
    events: int | None


class SourceRecord(Record):
    format: str
    compression: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    header_row: int | None
    sheet: str | None
    sheets: list[str] | None
    epoch: str | None
    date_order: str | None
    na_values: list[str] | None


class RecipeRecord(Record):
    dataset_id: str
    request: dict[str, Any]
    group: str | None
    format: int


class OriginRecord(Record):
    source: SourceRecord | None
    total_rows: int
    n_dropped: int
    incomplete: tuple[str, ...]
    rows_kept: bool
    recipe: RecipeRecord | None
    is_in_parts: bool
    header: dict[str, str]
    twins: tuple[str, ...]
    group: str | None


class SuggestionRecord(Record):
    label: str
    fields: dict[str, Any]


class WarningRecord(Record):
    code: WarningCode
    message: str
    column: str | None
    term: str | None
    rows: list[int] | None
    suggestions: list[SuggestionRecord]


class TypicalRecord(Record):
    has_gaps: bool
    mean: float
    has_two_values: bool
    levels: tuple[str, ...]
    stored: tuple[float, ...]


class NestingRecord(Record):
    variables: tuple[str, ...]
    combinations: tuple[tuple[int, ...], ...]


class ModelRecord(Record):
    kind: str
    details: dict[str, Any]  # In the shape of that kind's `details_type`.
    learnt: dict[str, Any]  # By a call's text, in the shape of that function's `state`.
    identity: IdentityRecord
    spec: SpecRecord
    design: DesignRecord
    columns: dict[str, ColumnRecord]
    variables: list[VariableRecord]
    estimates: EstimatesRecord
    measures: MeasuresRecord
    equation: str
    origin: OriginRecord
    warnings: list[WarningRecord]
    typical: dict[str, TypicalRecord] | None
    nestings: tuple[NestingRecord, ...]

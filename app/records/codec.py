"""From a model in memory to its record, and back."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from app.formula.coding import Factor, Term
from app.formula.design import Design, RandomDesign
from app.formula.functions import read_states, write_states
from app.formula.terms import Curve
from app.kinds import KINDS
from app.model.estimates import Covariance, Estimates
from app.model.identity import Identity
from app.model.measures import Measures
from app.model.model import Model, Nesting, Origin, Recipe, Typical
from app.model.units import Smearing
from app.observations.spec import Sample, Spec
from app.records.old import upgraded
from app.records.schema import DesignRecord, ModelRecord, Record, TermRecord
from app.schemas.base import Notice
from app.schemas.summary import Variable
from app.schemas.table import Source
from app.stats.linalg.basis import Basis
from app.tables.column import AsSent, ColumnType


def encode_model(model: Model) -> bytes:
    return to_json(as_document(model), inf_nan_mode="constants")


def decode_model(record: bytes, format: int) -> Model:
    return from_document(from_json(record), format)


def as_document(model: Model) -> dict[str, Any]:
    own = {
        "kind": model.kind.name,
        "details": _adapter(model.kind.name).dump_python(model.details),
        "learnt": write_states(model.design.learnt),
    }
    shared = {name: getattr(model, name) for name in ModelRecord.model_fields if name not in own}
    return ModelRecord.model_validate(own | shared).model_dump()


def from_document(document: dict[str, Any], format: int) -> Model:
    """The model in a record of this format or an earlier one."""
    record = ModelRecord.model_validate(upgraded(document, format), from_attributes=False)
    kind, spec, estimates, origin = KINDS[record.kind], record.spec, record.estimates, record.origin
    return Model(
        kind=kind,
        identity=_load(Identity, record.identity),
        spec=_load(Spec, spec, accepts=kind.accepts, sample=_load(Sample, spec.sample)),
        design=_design(record.design, record.learnt),
        columns={name: _load(ColumnType, own, sent=_load(AsSent, own.sent)) for name, own in record.columns.items()},
        variables=[_load(Variable, own) for own in record.variables],
        estimates=_load(
            Estimates,
            estimates,
            basis=_load(Basis, estimates.basis),
            covariance=_load(Covariance, estimates.covariance),
        ),
        measures=_load(Measures, record.measures, smearing=_load(Smearing, record.measures.smearing)),
        details=_adapter(kind.name).validate_python(record.details, extra="forbid"),
        equation=record.equation,
        origin=_load(Origin, origin, source=_load(Source, origin.source), recipe=_load(Recipe, origin.recipe)),
        warnings=[Notice(**own.model_dump()) for own in record.warnings],
        typical=None if record.typical is None else {name: _load(Typical, own) for name, own in record.typical.items()},
        nestings=tuple(_load(Nesting, own) for own in record.nestings),
    )


def _design(record: DesignRecord, learnt: dict[str, Any]) -> Any:
    return _load(
        Design,
        record,
        terms=_terms(record.terms),
        learnt=read_states(learnt),
        random=tuple(_load(RandomDesign, own, terms=_terms(own.terms)) for own in record.random),
        instruments=_terms(record.instruments),
        curve=_load(Curve, record.curve),
    )


def _terms(records: tuple[TermRecord, ...]) -> tuple[Term, ...]:
    return tuple(Term(tuple(_load(Factor, factor) for factor in term.factors)) for term in records)


def _load(class_in_memory: type[Any], record: Record | None, **loaded: Any) -> Any:
    """The object with the record's fields. Those that are `loaded` already take their place."""
    return None if record is None else class_in_memory(**vars(record) | loaded)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(KINDS[kind].details_type)

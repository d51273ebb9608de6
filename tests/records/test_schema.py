"""What is stored cannot change unnoticed.

schema-N.txt lists every field of format N. Once a release has stored that format, the file may only gain the lines
of a new kind or function. Any other change needs a new FORMAT, an upgrade step, and a new file.
"""

import dataclasses
import types
import typing
from pathlib import Path

import numpy as np
import pytest
from pydantic import BaseModel

from app.datasets.dataset import Dataset
from app.formula.functions import FUNCTIONS
from app.kinds import KINDS
from app.records import old
from app.records.codec import as_document, decode_model, encode_model
from app.records.export import checksum
from app.records.schema import ModelRecord
from app.store.db import migrations, schema
from app.version import FORMAT
from tests.helpers import TABLE, answer, assert_refused


def fields_of(path, kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) or (isinstance(kind, type) and issubclass(kind, BaseModel)):
        hints = typing.get_type_hints(kind)
        names = [own.name for own in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else kind.model_fields
        return [line for name in names for line in fields_of(f"{path}.{name}", hints[name])]
    if origin in (typing.Union, types.UnionType):
        return [line for one in arguments if one is not type(None) for line in fields_of(path, one)]
    if origin is typing.Literal:  # A new choice leaves the stored ones as they are.
        return [f"{path}: choice"]
    if origin is np.ndarray or "NDArray" in str(origin):
        return [f"{path}: array"]
    if origin:
        return [line for one in arguments if one is not ... for line in fields_of(f"{path}[]", one)]
    return [f"{path}: {kind.__name__}"]


def stored_fields():
    shapes = {"model": ModelRecord, "dataset": Dataset}
    shapes |= {f"details.{name}": kind.details_type for name, kind in KINDS.items()}
    shapes |= {f"learnt.{name}": own.state for name, own in FUNCTIONS.items() if own.state}
    lines = [line for path, shape in shapes.items() for line in fields_of(path, shape)]
    return sorted(
        {*lines, *(f"table.{own}: {own.type}" for table in schema.metadata.tables.values() for own in table.c)}
    )


def test_the_stored_fields_are_those_of_this_format():
    assert stored_fields() == Path(__file__).with_name(f"schema-{FORMAT}.txt").read_text().splitlines()


def test_each_earlier_format_has_its_steps():
    assert list(old.STEPS) == list(migrations._STEPS) == list(range(1, FORMAT))


@pytest.mark.parametrize(
    "fields",
    [
        {"formula": "log(y) ~ ns(x, 3) * g + cut(z, 3)", "cluster": "site"},
        {"formula": "I(k^2) ~ x", "family": "negative_binomial"},
        {"formula": "y ~ x | g + h"},
    ],
)
def test_a_field_that_is_renamed_added_or_dropped_is_refused(api, fields):
    export = api.about(api.fit(table=TABLE, **fields), "export")

    def sections(part, path=()):
        is_keyed_by_name = path and path[-1] in ("columns", "typical", "learnt", "header", "fields")
        yield from [part] if isinstance(part, dict) and part and not is_keyed_by_name else []
        for key, value in part.items() if isinstance(part, dict) else enumerate(part):
            yield from sections(value, (*path, key)) if isinstance(value, dict | list) and key != "fields" else ()

    for section in list(sections(export["model"])):
        key = list(section)[-1]
        section["other"] = section[key]
        assert_refused(api.post("/fit/import", json=export | {"checksum": checksum(export["model"])}), "invalid_model")
        section[key] = section.pop("other")
    for key in list(details := export["model"]["details"]):
        lacking = export["model"] | {"details": {name: value for name, value in details.items() if name != key}}
        response = api.post("/fit/import", json=export | {"model": lacking, "checksum": checksum(lacking)})
        assert_refused(response, "invalid_model")


def test_a_model_comes_back_with_every_field_that_it_has_in_memory(api):
    stored = api.app.state.service.store.models.get("", api.fit("y ~ x + g", TABLE)["id"], None)
    again, document = decode_model(encode_model(stored), FORMAT), as_document(stored)
    assert encode_model(again) == encode_model(stored)
    for name in ("identity", "spec", "design", "estimates", "measures", "origin"):
        in_memory = {field.name for field in dataclasses.fields(getattr(stored, name))}
        assert in_memory - {"accepts", "learnt"} == set(document[name])


def test_a_stored_request_spells_out_its_defaults(api):
    model = api.fit("y ~ x", None, dataset_id=answer(api.send_table("/datasets", TABLE))["id"])
    recipe = api.app.state.service.store.models.get("", model["id"], None).origin.recipe
    assert (recipe.request["family"], model["request"].keys()) == ("gaussian", {"formula", "dataset_id"})

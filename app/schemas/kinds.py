"""What each kind of model accepts, and what it can answer."""

from app.schemas.base import Result, Shape
from app.schemas.fit import FamilyName, FitMethod, LinkName, Question, StdErrors


class KindDescription(Shape):
    kind: str
    """The identifier of the kind of model, as a summary's `kind` gives it."""
    title: str
    """The name of the kind of model in words, such as "Linear mixed model"."""
    methods: list[FitMethod]
    """The values of `method` that choose it."""
    families: dict[FamilyName, list[LinkName]]
    """The families that it fits, each with its links."""
    fixed_effects: bool
    """Whether its formula has terms after a `|`."""
    random_effects: bool
    """Whether its formula has terms such as `(1 | g)`."""
    instruments: bool
    """Whether its formula ends in instruments, as `y ~ w | x ~ z` does."""
    std_errors: list[StdErrors]
    """The standard errors that it can give."""
    options: list[str]
    """The other fields of a fit that it accepts, beside those about the table and about storing."""
    tables_in_parts: bool
    """Whether it can be fitted to a table at a `uri`."""
    supports: list[Question]
    """The questions that it can answer. One model may answer fewer, as its summary's `supports` shows."""


class KindList(Result):
    kinds: list[KindDescription]
    """Every kind of model."""

"""What a request does with a column."""

from collections.abc import Mapping
from enum import IntFlag, auto


class Use(IntFlag):
    """What a request does with a column. That decides which doubts about its cells matter."""

    VALUE = auto()  # Computes with it, so its cells must agree on a type.
    PREDICTOR = auto()  # Has it stand alone as a term, where its type decides the model.
    LABELS = auto()  # Asks for categories outright, as factor() does.
    GROUPS = auto()  # Splits the rows by it.


# The combinations of uses that include one of these two, or one of those.
NEEDS_A_TYPE = {use for use in map(Use, range(16)) if use & (Use.VALUE | Use.PREDICTOR)}
NEEDS_LABELS = {use for use in map(Use, range(16)) if use & (Use.LABELS | Use.GROUPS)}

Uses = Mapping[str, Use]

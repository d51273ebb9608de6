"""The options that a kind of model accepts. Whatever it does not list is refused."""

from collections.abc import Mapping
from dataclasses import dataclass

from app.schemas.fit import FamilyName, FitMethod, LinkName, StdErrors

# Either name means a family's usual fit, since least squares is the Gaussian family's maximum likelihood.
USUAL_METHODS: tuple[FitMethod, ...] = ("least_squares", "maximum_likelihood")


@dataclass(frozen=True)
class Accepts:
    methods: tuple[FitMethod, ...]
    links: Mapping[FamilyName, tuple[LinkName, ...]]  # For each family that it fits.
    std_errors: tuple[StdErrors, ...] = ("classical",)
    options: tuple[str, ...] = ()  # The other fields of a request, such as `weights`.
    fixed_effects: bool = False  # Whether the formula has terms after a bar.
    random_effects: bool = False  # Whether it has terms such as (1 | g).
    instruments: bool = False  # Whether it ends in x ~ z.
    tables_in_parts: bool = False  # Whether it can pass over a table that is not in memory.
    starts_from_products: bool = False  # Whether its first step is to sum the design's cross-products.
    has_own_constant: bool = False  # Whether thresholds or a baseline stand in for the intercept.
    has_matched_sets: bool = False  # Whether the rows of a group are compared only with each other.

    def method_for(self, asked: FitMethod) -> FitMethod | None:
        """The kind's own name for the method; None if it has no such method."""
        if asked in self.methods:
            return asked
        return self.methods[0] if asked in USUAL_METHODS and set(USUAL_METHODS) & set(self.methods) else None

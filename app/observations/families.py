"""The families that a request may name."""

from dataclasses import dataclass
from math import nan

from app.schemas.fit import FamilyName, LinkName
from app.stats.likelihood.distributions import Binomial, Distribution, Gamma, Gaussian, NegativeBinomial, Poisson
from app.stats.likelihood.family import Family
from app.stats.likelihood.links import LINKS


@dataclass(frozen=True)
class Choice:
    distribution: Distribution
    links: tuple[LinkName, ...]  # The first is the default.
    estimates_dispersion: bool


FAMILIES: dict[FamilyName, Choice] = {
    "gaussian": Choice(Gaussian(), ("identity", "log"), estimates_dispersion=True),
    "binomial": Choice(Binomial(), ("logit", "probit", "cloglog"), estimates_dispersion=False),
    "quasibinomial": Choice(Binomial(), ("logit", "probit", "cloglog"), estimates_dispersion=True),
    "poisson": Choice(Poisson(), ("log", "sqrt", "identity"), estimates_dispersion=False),
    "quasipoisson": Choice(Poisson(), ("log", "sqrt", "identity"), estimates_dispersion=True),
    # Until its theta is known it is Poisson, from whose fit its own starts.
    "negative_binomial": Choice(Poisson(), ("log",), estimates_dispersion=False),
    "gamma": Choice(Gamma(), ("inverse", "log", "identity"), estimates_dispersion=True),
    # These have likelihoods of their own. The distribution is that of one of their parts: a cut, a choice, an event.
    "ordinal": Choice(Binomial(), ("logit", "probit"), estimates_dispersion=False),
    "multinomial": Choice(Binomial(), ("logit",), estimates_dispersion=False),
    "cox": Choice(Poisson(), ("log",), estimates_dispersion=False),
}


def links_of(*families: FamilyName) -> dict[FamilyName, tuple[LinkName, ...]]:
    return {family: FAMILIES[family].links for family in families}


def family_of(name: FamilyName, link: LinkName, theta: float = nan) -> Family:
    choice = FAMILIES[name]
    distribution = NegativeBinomial(theta) if theta > 0 else choice.distribution
    return Family(distribution, LINKS[link], choice.estimates_dispersion)

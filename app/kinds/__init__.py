"""The kinds of model, one to a file. `app.model.kind` says what each must declare."""

from app.kinds.firth import Firth
from app.kinds.fixed_effects import FixedEffects
from app.kinds.fixed_effects_poisson import FixedEffectsPoisson
from app.kinds.generalised_mixed import GeneralisedMixed
from app.kinds.glm import Glm
from app.kinds.mixed import Mixed
from app.kinds.ols import Ols
from app.kinds.robust import Robust
from app.model.kind import Kind

_ALL: list[Kind] = [Ols(), Robust(), Glm(), Firth(), FixedEffects(), FixedEffectsPoisson(), Mixed(), GeneralisedMixed()]
KINDS = {kind.name: kind for kind in _ALL}

"""The kinds of model, one to a file. `app.model.kind` says what each must declare."""

from app.kinds.conditional import Conditional
from app.kinds.cox import Cox
from app.kinds.firth import Firth
from app.kinds.fixed_effects import FixedEffects
from app.kinds.fixed_effects_poisson import FixedEffectsPoisson
from app.kinds.generalised_mixed import GeneralisedMixed
from app.kinds.glm import Glm
from app.kinds.instrumental import Instrumental
from app.kinds.instrumental_fixed_effects import InstrumentalFixedEffects
from app.kinds.mixed import Mixed
from app.kinds.multinomial import Multinomial
from app.kinds.nonlinear import Nonlinear
from app.kinds.ols import Ols
from app.kinds.ordinal import Ordinal
from app.kinds.penalised import PenalisedRegression
from app.kinds.quantile import QuantileRegression
from app.kinds.robust import Robust
from app.model.kind import Kind

_ALL: list[Kind] = [
    *(Ols(), Robust(), QuantileRegression(), Nonlinear(), PenalisedRegression()),
    *(Glm(), Firth(), Ordinal(), Multinomial(), Cox(), Conditional()),
    *(FixedEffects(), FixedEffectsPoisson(), Instrumental(), InstrumentalFixedEffects()),
    *(Mixed(), GeneralisedMixed()),
]
KINDS = {kind.name: kind for kind in _ALL}

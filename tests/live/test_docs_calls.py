"""The calls in the README and the docs give the answers printed beside them, and those are R's."""

import os
import re
import shutil
import subprocess

import pytest

from tests.helpers import ROOT
from tests.servers import skip_unless_ci

NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-?\d+)?")
# From R: lm, cor.test, anova, predict, and lmtest::coefci with sandwich::vcovHC.
FROM_R = {
    "README.md": [0.826785451883],
    "docs/datasets.md": [31.5],
    "docs/tutorial.md": [-0.601546529889, -0.706391790442, 3.92798793221, 50.6756618969, 0.00336501564415],
    # glm; avg_comparisons with lnratioavg; hatvalues and emmeans; aov with Error(), and TukeyHSD, rounded.
    "docs/generalised.md": [1.96732203722, 1.55948277576],
    "docs/recipes.md": [1.14320810982, 0.992384630808, 1.6461100472, 0.241830848927, 76411.5302857, 0.272, 0.149, 4.64],
    # clm and multinom; coxph, survfit and clogit; feols; rq; glmnet. All are rounded.
    "docs/outcomes.md": [0.276, 0.541, 1.71],
    "docs/survival.md": [1.671, 0.538, 7.285],
    "docs/instruments.md": [-1.277, 0.25],
    "docs/quantiles.md": [3.888, 12.36],
    "docs/penalties.md": [-0.85, -2.438],
    # lmerTest, rounded.
    "docs/mixed.md": [0.66, 0.071, 2.327, 0.226],
}


@pytest.mark.parametrize("name", FROM_R)
def test_the_calls_give_the_answers_shown(serve, name):
    if not all(map(shutil.which, ["bash", "curl", "jq"])):
        skip_unless_ci("curl or jq is not installed")
    text = (ROOT / name).read_text(encoding="utf-8").replace("http://127.0.0.1:8000", serve().url)
    lines = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL)).splitlines(keepends=True)
    script = "".join(line[2:] for line in lines if line.startswith("$ "))
    shown = "".join(line for line in lines if not line.startswith("$ "))
    got = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, env=os.environ | {"no_proxy": "*"}, text=True)
    numbers = [float(number) for number in NUMBER.findall(got)]
    assert NUMBER.sub("", got) == NUMBER.sub("", shown)
    assert numbers == pytest.approx([float(number) for number in NUMBER.findall(shown)], rel=1e-9)
    assert all(pytest.approx(value, rel=1e-9) in numbers for value in FROM_R[name])

"""A table in parts that disagree as real ones do, and the check that it answers as the whole one does."""

from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from tests.helpers import answer, assert_matches, codes

CASES = [
    {"formula": "y ~ x + z + g"},
    {"formula": "y ~ x * g + gappy + copy", "weights": "w", "std_errors": "hc3"},
    {"formula": "log(amount) ~ poly(x, 3) + scale(z) + factor(k)", "subset": "z > mean(z) - 1 & g != 'c'"},
    {"formula": "y ~ 0 + ns(x, 3) + relevel(g, ref = 'c') + offset(z)", "std_errors": "cluster", "cluster": "firm"},
    {"formula": "y ~ cut(x, 3) + is.na(gappy) + day", "std_errors": "cluster", "cluster": "firm + k"},
    {"formula": "y ~ x + I(z > 0)", "frequency": "k", "time": "z"},
    {"formula": "flag ~ x + g", "family": "binomial", "std_errors": "hc1"},
    {"formula": "answer ~ x * z", "family": "binomial", "link": "probit", "method": "firth"},
    {"formula": "cbind(k, count) ~ x", "family": "quasibinomial"},
    {"formula": "rare ~ x + g", "family": "binomial"},
    {"formula": "count ~ x + g + offset(log(amount))", "family": "poisson", "weights": "w"},
    {"formula": "count ~ x + z", "family": "negative_binomial", "std_errors": "cluster", "cluster": "firm"},
    {"formula": "amount ~ x + g", "family": "gamma"},
    {"formula": "amount ~ x", "link": "log"},
]


@cache
def sample_table(rows=2400):
    random = np.random.default_rng(5)
    x, z = np.sort(random.uniform(0, 3, rows)), random.normal(size=rows)
    g = random.choice(["b", "c", "d"], rows)
    g[-40::2] = "a"  # The reference level is only in the last part.
    flag = random.random(rows) < 1 / (1 + np.exp(1 - x))
    return pd.DataFrame(
        {
            "y": 1 + x**2 + z + (g == "c") + random.normal(size=rows) * (1 + x),
            "x": x,
            "z": z,
            "g": g,
            "k": random.integers(1, 5, rows).astype(float),
            "w": random.choice([0, 1, 2.5], rows),
            "gappy": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "copy": 2 * x,
            "firm": [f"f{at}" for at in random.integers(0, 60, rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) // 7, "D"),
            "flag": flag,
            "answer": np.where(flag, "yes", "no"),
            "rare": (flag & (g != "d")).astype(int),
            "count": random.negative_binomial(3, 3 / (3 + np.exp(x / 2))),
            "amount": random.gamma(4, np.exp(x / 3)),
        }
    )


def write_parts(table, folder):
    folder.mkdir()
    for at, (start, stop) in enumerate(pairwise([0, 1, 600, 600, len(table) - 100, len(table)])):
        part = table[start:stop]
        (part.astype({"k": "int32"}) if at % 2 else part).to_parquet(
            folder / f"part-{at}.parquet", index=False, row_group_size=max(300, len(table) // 20)
        )
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.parquet.crc").write_text("sum")
    return folder


def assert_same_answers(api, dataset_id, fields):
    whole = sample_table().to_parquet()
    model, want = api.fit(table=None, dataset_id=dataset_id, **fields), api.fit(table=whole, **fields)
    own = dict.fromkeys(["id", "created_at", "source", "dataset_id", "request", "equation", "supports", "pictures"])

    def same(got, want, path):
        assert_matches(got, {key: value for key, value in want.items() if key not in own}, 1e-9, 1e-10, path)

    same(model, want, "summary")
    variable = model["variables"][0]["name"]
    for method, path, body in [
        ("POST", "means", {"of": [variable]}),
        ("POST", "effects", {}),
        ("GET", "anova?type=2", None),
        ("GET", "anova?type=3", None),
        ("GET", "diagnostics?limit=0", None),
    ]:
        got, wanted = (api.request(method, f"/fit/{one['id']}/{path}", json=body).json() for one in (model, want))
        if "tests" in wanted:
            for result in (got, wanted):
                result["findings"] = [(finding["check"], finding["status"]) for finding in result["findings"]]
                if "time" in fields:  # The rows do not lie in that order.
                    del result["tests"]["durbin_watson"], result["findings"][3]
        same(got, {key: value for key, value in wanted.items() if key not in ("model_id", "request_id")}, path)
    path = f"/fit/{model['id']}/evaluate"
    got, wanted = answer(api.post(path, json={"dataset_id": dataset_id})), answer(api.send_table(path, whole))
    same(got | {"warnings": set(codes(got))}, wanted | {"warnings": set(codes(wanted))}, "evaluate")

import base64
import gc
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.helpers import LINE, TABLE, assert_refused

KINDS = ["fit", "diagnostics", "order", "coefficients"]
MANY = {
    "y": np.random.default_rng(0).normal(size=120).tolist(),
    "x": list(range(120)),
    "g": [f"{'long name ' * 9}{at % 40}" for at in range(120)],
}
HOSTILE = "$_{ <script>&\x07 東京 $"
MODELS = {
    "weighted": ("y ~ x + g", TABLE, {"weights": "w"}),
    "robust": ("log(y) ~ poly(z, 2) + offset(x / 99)", TABLE, {"method": "bisquare"}),
    "aliased": ("y ~ x + twice", LINE | {"twice": [2, 4, 6, 8, 10]}, {}),
    "intercept only": ("y ~ 1", LINE, {}),
    "categories": ("y ~ factor(k) * flag", TABLE, {}),
    "40 levels": ("y ~ x + g", MANY, {}),
    "leverage 1": ("y ~ g", LINE | {"g": list("aabbc")}, {"std_errors": "hc3"}),
    "gaps": ("y ~ is.na(gappy)", TABLE, {}),
    "extreme units": ("y ~ x", {"x": [x * 1e-200 for x in LINE["x"]], "y": [y * 1e100 for y in LINE["y"]]}, {}),
}


def texts(svg):
    """Also proves that it is well-formed."""
    return " ".join(ElementTree.fromstring(svg).itertext())


def picture(api, model, kind, **query):
    response = api.get(f"/fit/{model['id']}/plots/{kind}", params={"format": "svg", **query})
    assert response.headers["content-type"] == "image/svg+xml", response.text
    return response.content


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_is_drawn(api, name):
    formula, table, options = MODELS[name]
    model = api.fit(formula, table, **options)
    for kind in KINDS:
        assert formula in texts(picture(api, model, kind))


@pytest.mark.parametrize(
    "table", [{"x": [1, 2, 3], "y": [2, 4, 6]}, {"x": [1, 2], "y": [2, 5]}, {"x": [1, 2, 3], "y": [7, 7, 7]}]
)
def test_a_fit_without_residuals_has_a_line_and_a_report_but_no_diagnostics(api, table):
    model = api.fit("y ~ x", table)
    assert api.get(f"/fit/{model['id']}/plots/fit").content.startswith(b"\x89PNG")
    assert_refused(api.get(f"/fit/{model['id']}/plots/qq"), "not_supported")
    assert "Not checked" in api.get(f"/fit/{model['id']}/report").text


def test_axes_show_the_original_variable_and_dates(api):
    model = api.fit("log(y) ~ poly(day, 2)", LINE | {"day": [f"2024-0{month}-01" for month in range(1, 6)]})
    words = texts(picture(api, model, "fit", x_max="2024-09-01")).split()
    assert {"day", "y", "Sep"} <= set(words)


def test_overlays_and_options(api):
    model, other = api.fit("y ~ x + z", TABLE), api.fit("log(y) ~ poly(z, 2)", TABLE, name="curved")
    assert "curved" in texts(picture(api, model, "fit", x="z", **{"with": other["id"]}))
    for query, code in [
        ("fit?x=nope", "unknown_column"),
        ("fit?x_min=9&x_max=1", "invalid_request"),
        ("qq?x=z", "invalid_request"),
        ("pie", "invalid_request"),
    ]:
        assert_refused(api.get(f"/fit/{model['id']}/plots/{query}"), code)


def test_many_rows_are_thinned_and_the_extreme_one_is_numbered(api):
    x, y = np.random.default_rng(0).normal(size=(2, 60_000))
    y[41_233] = 9
    svg = picture(api, api.fit("y ~ x", {"x": x.tolist(), "y": y.tolist()}), "diagnostics")
    assert len(svg) < 2_000_000
    assert "thinned" in texts(svg)
    assert "41234" in texts(svg)


@pytest.mark.parametrize(
    "path", ["/correlation/plot?", "/correlation-matrix/plot?kind=heatmap&", "/correlation-matrix/plot?kind=pairs&"]
)
def test_correlation_pictures_keep_names_as_text(api, path):
    table = {"y": LINE["y"], HOSTILE: LINE["x"], "flat": [1] * 5, "g": ["a", "a", None, HOSTILE, HOSTILE]}
    fields = {} if "matrix" in path else {"x": HOSTILE, "y": "y", "color_by": "g"}
    shown = texts(api.send_table(f"{path}format=svg", table, **fields).content)
    assert "$_{ <script>" in shown
    assert "0.80" in shown


def test_the_report_is_one_inert_file(api):
    table = {"y": [1, 3, 2, 5, 4, 9], HOSTILE: [1, 2, 3, 4, 5, 7], "g": ["<script>", "b"] * 3}
    response = api.get(f"/fit/{api.fit('y ~ .', table, name='<script>')['id']}/report")
    pictures = re.findall('src="data:image/svg\\+xml;base64,([^"]+)"', response.text)
    assert len(pictures) == response.text.count("<img") == 7
    assert "<script" not in response.text
    assert "://" not in response.text
    assert "$_{ <script>" in texts(base64.b64decode(pictures[0]))
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_picture_and_the_report_have_file_names(api):
    model = api.fit("y ~ x", name='Price "model"; 東京')
    for path, name in [("report", "Price-model-report.html"), ("plots/qq?format=svg", "Price-model-qq.svg")]:
        assert api.get(f"/fit/{model['id']}/{path}").headers["Content-Disposition"] == f'inline; filename="{name}"'


@pytest.mark.parametrize(
    ("terms", "references"),
    [("g", {"g": "a"}), ('relevel(g, "b")', {'relevel(g, "b")': "b"}), ("0 + g", {}), ("ordered(g)", {})],
)
def test_the_summary_names_a_reference_level_only_where_there_is_one(api, terms, references):
    model = api.fit(f"y ~ {terms}", LINE | {"g": list("aabbc")})
    assert {own["term"]: own["level"] for own in model["reference_levels"]} == references


def test_concurrent_pictures_are_alike_and_leave_no_figure(api):
    from matplotlib.figure import Figure

    models = [api.fit(formula, TABLE) for formula in ("y ~ x", "y ~ g")]
    alone = [picture(api, model, "fit") for model in models]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda model: picture(api, model, "fit"), models * 4)) == alone * 4
    gc.collect()
    assert not any(type(thing) is Figure for thing in gc.get_objects())

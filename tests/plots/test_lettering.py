"""Text stays within the picture and clear of other text, as matplotlib itself measures it."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.text import Text

from app.plots.canvas import Canvas
from app.plots.lettering import TICKS

ASPECTS = ["price", "quality", "delivery", "support"]
NAMES = [f"Overall satisfaction with the {aspect} of the product in the last quarter (1 to 5)" for aspect in ASPECTS]
RANDOM = np.random.default_rng(0)
SCALES = zip([*NAMES[:3], "WM" * 40], [1e6, 1e-5, 1e3, 1e11], [2e7, 0, 1.7e9, 0], strict=True)
WIDE = {name: (offset + scale * RANDOM.normal(size=60)).tolist() for name, scale, offset in SCALES}


@pytest.fixture
def inspected(monkeypatch):
    """Applies a check to each figure once it has been drawn, and keeps the results."""
    finish, found = Canvas.finish, []

    def inspect(check):
        monkeypatch.setattr(Canvas, "finish", lambda *given: (finish(*given), found.append(check(given[0].figure)))[0])
        return found

    return inspect


def clashes(figure):
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.findobj(Text))]
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            texts += [axis.label, *(tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high)]
        texts.append(axes._left_title)
    boxes = [(text, text.get_window_extent().padded(-1)) for text in texts if text.get_visible() and text.get_text()]
    outside = [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    upright = [(text, box) for text, box in boxes if text.get_rotation() != 45]
    return outside + [(a, b) for (a, one), (b, other) in combinations(upright, 2) if one.overlaps(other)]


@pytest.mark.parametrize("width", ["", "358"])
def test_long_names_and_large_numbers_keep_their_places(api, inspected, width):
    found = inspected(clashes)
    model = api.fit(f"`{NAMES[0]}` ~ `{NAMES[2]}` + g", WIDE | {"g": NAMES * 15})
    for kind in ("fit?", "fit?x=g&", "diagnostics?", "coefficients?"):
        api.get(f"/fit/{model['id']}/plots/{kind}width={width}")
    api.send_table(f"/correlation/plot?width={width}", WIDE, x=NAMES[2], y=NAMES[1])
    assert found == [[]] * 5


@pytest.mark.parametrize("kind", ["pairs", "heatmap"])
def test_so_they_do_in_a_matrix(api, inspected, kind):
    found = inspected(clashes)
    api.send_table(f"/correlation-matrix/plot?kind={kind}", WIDE)
    assert found == [[]]


def test_shortening_keeps_the_parts_in_which_labels_differ():
    texts = [f"{name}:region of the customer's {side} office at the time" for name in NAMES for side in ("old", "new")]
    for text, short in zip(texts, TICKS.shorten_all(texts, 200), strict=True):
        assert TICKS.width(short) <= 200
        assert all(word in short for word in (*ASPECTS, "old", "new") if f" {word} " in text)
    assert TICKS.shorten("i" * 40, 150) == "i" * 40
    assert "…" in TICKS.shorten("W" * 20, 150)


@pytest.mark.parametrize(("levels", "rows"), [(12, 2400), (60, 240)])
def test_every_level_has_its_line_above_every_halo(api, inspected, levels, rows):
    def layers(figure):
        drawn = [own for own in figure.axes[0].collections if type(own) is LineCollection]
        return [
            (len(own.get_segments()), own.get_color()[0, :3].min()) for own in sorted(drawn, key=lambda own: own.zorder)
        ]

    found, (x, y) = inspected(layers), RANDOM.normal(size=(2, rows)).tolist()
    model = api.fit("y ~ x + factor(g)", {"x": x, "y": y, "g": [at % levels for at in range(rows)]})
    api.get(f"/fit/{model['id']}/plots/fit")
    count, darkest = found[0][-1]
    assert (count, darkest < 1) == (levels, True)

import csv

import numpy as np
import pytest
from scipy.spatial import KDTree

from app.stats.smoothing import lowess, straight_line, thin
from tests.helpers import LINE, TABLE, oracle_value


def test_lowess_is_rs():
    rows = list(csv.DictReader(TABLE.decode().splitlines()))[:60]
    x, y = (np.array([float(row[name]) for row in rows]) for name in "zy")
    assert lowess(x, y)[1] == pytest.approx(oracle_value("lowess"), rel=1e-5)


def test_a_straight_line_and_its_band():
    _, line, reach = straight_line(np.array(LINE["x"], float), np.array(LINE["y"], float), 0.95)
    # t on 3 df has its 97.5% point at 3.182446; the leverage at either end is 0.6.
    assert (line[0], line[-1], reach[0]) == pytest.approx((1.4, 4.6, 3.182446 * (1.2 * 0.6) ** 0.5))


def test_thinning_leaves_no_point_far_from_a_drawn_one():
    points = np.random.default_rng(0).standard_t(5, size=(2, 100_000))
    shown = thin(*points)
    scaled = (points / np.ptp(points, axis=1, keepdims=True)).T
    assert len(shown) < 20_000
    assert KDTree(scaled[shown]).query(scaled)[0].max() < 0.01

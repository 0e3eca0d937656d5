import numpy as np
import pytest

from streamdet import Layout
from streamdet.frontend.front import FrontEnd
from streamdet.scorers.bundle import KINDS, load_bundle
from streamdet.scorers.protocol import make_scorer
from streamdet.timing import StageTimer
from tests.frontend.naive_front import follow, noise

LAYOUT = Layout(1000.0, 70, ("HH", "VV"))


@pytest.mark.parametrize("model", KINDS)
def test_a_scorer_can_be_asked_for_some_cells_only(model):
    scorer, timer = make_scorer(load_bundle(model), LAYOUT, 0.512), StageTimer()
    front = FrontEnd(LAYOUT, scorer.history_pulses)
    for _ in follow(front, noise(0, 2600, 2, LAYOUT.cells)):
        scorer.advance(front, timer)
    usable, asked = front.usable(scorer.span_hops), np.isin(np.arange(LAYOUT.cells), [0, 3, 69])
    some = scorer.score(front, usable, asked, timer)
    every = scorer.score(front, usable, np.ones(LAYOUT.cells, bool), timer)
    assert np.isfinite(every).all()
    assert np.isnan(some[~asked]).all()
    np.testing.assert_allclose(some[asked], every[asked], atol=1e-4)

import numpy as np

from streamdet.evaluation.cache import Wanted, compute
from streamdet.evaluation.dwells import survey_all
from streamdet.frontend.front import FrontEnd
from streamdet.scorers.cascade.features import SixFeatures
from streamdet.scorers.graph.maps import GraphMaps
from tests.training.dwells import labelled


def test_the_cache_holds_what_a_live_detector_would_compute():
    (dwell,) = survey_all([labelled(seconds=6, pols=("HH", "VV"))])
    cache, layout = compute(Wanted((0.512, 2.048), True), dwell), dwell.scene.layout
    six, maps = SixFeatures(layout, 0.512), GraphMaps(layout)
    front = FrontEnd(layout, max(six.history_pulses, maps.history_pulses))
    for _ in front.follow(dwell.scene.blocks()):
        six.advance(front)
        maps.advance(front)
    live_features = six.inputs(front, 0.512)
    np.testing.assert_allclose(cache.six[0.512][-1, ..., :6], live_features, atol=1e-5)
    images, live = cache.images(np.full(14, dwell.hops - 1), np.arange(14), ("HH", "HV", "VV"))
    assert np.array_equal(images[:, ::2], maps.images())
    assert live.all(axis=0).tolist() == [True, False, True]
    first = {s: np.isfinite(rows).all(axis=(1, 2, 3)).argmax() for s, rows in cache.six.items()}
    pairs, _ = cache.pairs(np.array([dwell.hops - 1]), np.array([6]), ("VV", "HH"))
    assert np.array_equal(pairs[0, 0, 0], maps.images()[6, 0, 0])
    power = abs(front.ring.latest(64)[6, 0]) ** 2
    assert np.corrcoef(np.expm1(pairs[0, 0, 1].ravel()[-128::2] / 20), power)[0, 1] > 0.99
    assert 8 < first[0.512] < 32 < first[2.048]

import numpy as np
import pytest

from streamdet.errors import StreamdetError
from streamdet.frontend.front import FrontEnd
from streamdet.pulses import Layout
from streamdet.scorers.cascade.features import NAMES, Settings, SixFeatures
from streamdet.scorers.cohen import CohenColumns, choi_williams
from tests.scorers.cascade import naive_features as naive_six
from tests.signals import follow, noise, tone

pytestmark = pytest.mark.kernels

LAYOUT = Layout(1000.0, 9, ("HH",))


def noisy(layout, hops, seed=0):
    return noise(seed, hops * layout.hop_pulses, len(layout.pols), layout.cells)


def stream(layout, samples, observation_s=0.512, threads=1):
    six = SixFeatures(layout, observation_s)
    front = FrontEnd(layout, six.span_hops * layout.hop_pulses, threads)
    for _ in follow(front, samples):
        six.advance(front)
    return six, front


def afresh(front, hops):
    """The features [cell, 6] and ridge integrals [cell] of the first polarization, at 1 kHz."""
    settings, table = Settings(), [row[row >= 0] for row in front.references.table]
    own = np.array(
        [
            (*naive_six.amplitude_statistics(x), *naive_six.doppler_statistics(x, 1000))
            for x in front.ring.latest(64 * hops)[:, 0]
        ]
    )
    relative = own / [np.sort(own[row], axis=0)[len(row) // 2] for row in table]
    cohen = CohenColumns(choi_williams(125, 128, settings.sigma), 256, 8, 8 * hops)
    maps = np.split(cohen(front.ring.latest(cohen.span))[:, 0].astype(float), hops, axis=2)
    z = [
        np.hstack([naive_six.normalised(hop, cell, references) for hop in maps])
        for cell, references in enumerate(table)
    ]
    regions = [naive_six.regions(naive_six.strongest(one, settings.points), 256) for one in z]
    return np.hstack([relative, regions]), np.max(z, axis=1).sum(axis=1)


def assert_equal_afresh(six, front, observation_s):
    expected, ridge = afresh(front, round(observation_s / 0.064))
    values = six.values(front, observation_s)[:, 0]
    np.testing.assert_allclose(values[:, :4], expected[:, :4], rtol=2e-3)
    # In float32, two bins with nearly the same z can swap ranks, which moves a point or two.
    np.testing.assert_allclose(values[:, 4:], expected[:, 4:], atol=2, rtol=0.01)
    np.testing.assert_allclose(six.ridge_integral(observation_s)[:, 0], ridge, rtol=0.02)


@pytest.mark.parametrize("observation_s", [0.512, 1.024, 2.048, 4.096])
def test_the_stream_equals_each_window_afresh(observation_s):
    samples = noisy(LAYOUT, 150)  # the references have settled a window before the end
    samples[:, 0, 4] += 0.5 * tone(30, len(samples), LAYOUT.prf_hz)
    assert_equal_afresh(*stream(LAYOUT, samples, observation_s), observation_s)


def test_a_shorter_window_comes_from_the_same_columns():
    assert_equal_afresh(*stream(LAYOUT, noisy(LAYOUT, 50), 2.048), 0.512)


def test_nothing_remains_of_two_loud_hours():
    minute = noisy(LAYOUT, 938) * np.float32(100)
    six, front = stream(LAYOUT, minute)
    for samples in [*[minute] * 119, noisy(LAYOUT, six.span_hops, seed=1)]:
        for _ in follow(front, samples):
            six.advance(front)
    assert_equal_afresh(six, front, 0.512)


@pytest.mark.parametrize("prf_hz", [250, 500, 777, 1000, 1499, 1600, 5000, 20_000])
@pytest.mark.parametrize("share_of_prf", [0.03, 0.25, -0.49])
def test_a_tone_is_one_region_at_any_prf_and_speed(prf_hz, share_of_prf):
    layout = Layout(prf_hz, 14, ("HH",))
    samples = noisy(layout, 20)
    samples[:, 0, 6] += 3 * tone(share_of_prf * prf_hz + 11, len(samples), layout.prf_hz)
    six, front = stream(layout, samples)
    values = dict(zip(NAMES, six.values(front)[:, 0].T, strict=True))
    assert values["RMA"].argmax() == values["RPH"].argmax() == values["RIED"].argmin() == 6
    assert values["NCR"].argmin() == values["MSC"].argmax() == 6


def test_scale_and_threads_change_nothing():
    samples = noisy(LAYOUT, 40)
    six, front = stream(LAYOUT, samples)
    for scale, threads in ((2.0**-20, 1), (2.0**20, 2)):
        other, other_front = stream(LAYOUT, samples * np.float32(scale), threads=threads)
        np.testing.assert_allclose(other.values(other_front), six.values(front), rtol=1e-3)


def test_dead_and_broken_channels_leave_the_others_alone():
    layout = Layout(1000.0, 9, ("HH", "HV", "VV"))
    samples = noisy(layout, 40)
    six, front = stream(LAYOUT, samples[:, :1])
    samples[:, 1], samples[::100, 2] = 7, np.nan
    mixed, mixed_front = stream(layout, samples)
    values = mixed.values(mixed_front)
    assert np.isfinite(np.log(values)).all()
    np.testing.assert_allclose(values[:, :1], six.values(front), rtol=1e-4)


def test_a_lone_cell_shows_an_arrival_against_its_own_past():
    layout = Layout(1000.0, 1, ("HH",))
    samples = noisy(layout, 215)
    samples[200 * 64 :, 0, 0] += 3 * tone(40, 15 * 64, layout.prf_hz)
    six = SixFeatures(layout, 0.512)
    front, rows = FrontEnd(layout, six.history_pulses), []
    for _ in follow(front, samples):
        six.advance(front)
        rows.append(six.values(front)[0, 0])
    before, after = np.array(rows[40:200]), rows[208]  # later, the tone is a part of its past
    np.testing.assert_allclose(np.median(before[:, :4], axis=0), 1, atol=0.1)
    assert (after[[0, 2]] > 1.5 * before[:, [0, 2]].max(axis=0)).all()
    assert after[4] < np.quantile(before[:, 4], 0.05)


def test_absurd_settings_are_refused():
    with pytest.raises(StreamdetError, match="points=999"):
        Settings(points=999)


def test_a_column_for_each_pulse_joins_a_tone_across_them_all():
    layout = Layout(1000.0, 9)
    samples = noisy(layout, 30)
    samples[:, 0, 4] += 10 * tone(60, len(samples), layout.prf_hz)
    six = SixFeatures(layout, 0.512, Settings(columns=64))
    front = FrontEnd(layout, six.history_pulses)
    for _ in follow(front, samples):
        six.advance(front)
    regions, largest = six.values(front)[:, 0, 4:].T
    assert largest[4] >= 512 > 2 * np.median(largest)
    assert regions[4] < np.median(regions) / 2
    with pytest.raises(StreamdetError, match="too few pulses"):
        SixFeatures(Layout(250.0, 1), 0.512, Settings(columns=64))

"""Raw chirps in each kind of file and feed."""

import json

import numpy as np
import pytest

from streamdet import Block, Layout, StreamdetError, open_recording
from streamdet.transport import wire
from tests.frontend.chirps import boat
from tests.service.rig import as_flags, running
from tools.figures.chirps import SAMPLES, fields, options


def assert_the_boat(tracks):
    (track,) = {each["id"]: each for each in tracks if each["was_confirmed"]}.values()
    assert track["range_m"] == pytest.approx(607, abs=7)
    assert track["velocity_mps"] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("waveform", ["fmcw", "lfm"])
def test_detect_compresses_an_array(cli, tmp_path, waveform):
    np.save(tmp_path / "raw.npy", boat(waveform))
    flags = as_flags({**options(waveform), "prf": 1000, "axes": "pulse,sample"})
    messages = map(
        json.loads, cli("detect", tmp_path / "raw.npy", "--json", *flags).stdout.splitlines()
    )
    assert_the_boat(each for each in messages if each["type"] == "track")


def test_every_form_of_real_samples_gives_the_same_cells(tmp_path):
    counts, told = (100 * boat("fmcw", 1).real).astype("<i2"), {**options("fmcw"), "prf": 1000}
    np.save(tmp_path / "real.npy", counts.T)
    np.save(tmp_path / "no-q.npy", counts.astype("c8"))
    counts.tofile(tmp_path / "bare.bin")
    np.pad(counts, ((0, 0), (0, 128))).tofile(tmp_path / "radio.sigmf-data")  # idle after each
    meta = {"global": {"core:datatype": "ri16_le", "core:sample_rate": 256e3}}
    (tmp_path / "radio.sigmf-meta").write_text(json.dumps(meta))
    first, *others = (
        open_recording(tmp_path / "bare.bin", **told, sample_type="real-int16", cells=128),
        *(
            open_recording(tmp_path / n, **told)
            for n in ("real.npy", "no-q.npy", "radio.sigmf-meta")
        ),
    )
    assert (first.layout.cells, first.layout.first_range_m) == (61, 30)
    for other in others:
        assert other.layout == first.layout
        assert np.array_equal(other.read(), first.read())
    with pytest.raises(StreamdetError, match="unless the waveform is fmcw"):
        open_recording(tmp_path / "bare.bin", prf=1000, sample_type="real-int16", cells=128)


@pytest.mark.parametrize("stated_by", ["header", "settings", "gnuradio", "replay"])
def test_the_daemon_compresses_a_feed_once(tmp_path, stated_by):
    samples, settings = boat("fmcw")[:, None], {} if stated_by == "header" else options("fmcw")
    layout = Layout(1000.0, SAMPLES["fmcw"], **{} if settings else fields("fmcw"))
    blocks = Block(layout, samples, 0).pieces(50)
    if stated_by == "replay":
        np.save(tmp_path / "raw.npy", samples[:, 0])
        blocks = open_recording(tmp_path / "raw.npy", prf=1000, **settings).blocks(50)
    messages = [wire.encode_block("radar", block) for block in blocks]
    if stated_by == "gnuradio":
        settings |= {
            "feed_format": "gnuradio-pub",
            "prf": 1000,
            "cells": 128,
            "sample_type": "float32",
        }
        messages = [[part.real.tobytes()] for part in np.split(samples, 120)]
    with running(model="default", **settings) as rig:
        rig.send([])
        for frames in messages:
            rig.radar.send_frames(frames)
        rig.heard.status(pulses_processed=6000)
    assert_the_boat(rig.heard.of("track"))


def test_a_feed_whose_chirp_is_not_described_in_full_is_a_bad_feed():
    with running(stale_after=2) as rig:
        rig.send([Block(Layout(1000.0, 128, waveform="fmcw"), boat("fmcw", 1)[:64, None], 0)])
        assert "needs the chirp's bandwidth" in rig.heard.status("bad feed")["detail"]

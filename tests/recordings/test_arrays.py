import h5py
import numpy as np
import pytest
from scipy.io import savemat

from streamdet.errors import StreamdetError
from streamdet.pulses import POLARIZATIONS, Layout
from streamdet.recordings import open_recording
from tests.recordings.forms import integers, write_mat73

CUBE = integers(700, 4, 5)
HH = CUBE[:, 0]
BY_POL = dict(zip(POLARIZATIONS, CUBE.swapaxes(0, 1), strict=True))


def write_npz(path, variables):
    with open(path, "wb") as file:
        np.savez(file, **variables)


@pytest.fixture(params=[savemat, write_mat73], ids=["5", "7.3"])
def matlab(request, tmp_path):
    def opened(variables, **hints):
        request.param(tmp_path / "a.mat", variables)
        return open_recording(tmp_path / "a.mat", **hints)

    return opened


@pytest.fixture
def npy(tmp_path):
    def opened(array, **hints):
        np.save(tmp_path / "a.npy", array)
        return open_recording(tmp_path / "a.npy", prf=1000, **hints)

    return opened


@pytest.mark.parametrize("matrix", [HH, HH.T])
def test_one_matrix_beside_scalars_in_either_order(matlab, matrix):
    recording = matlab(
        {"x": matrix, "PRF": 800, "gain": 2 + 1j, "note": "sea", "t": np.arange(700.0)}
    )
    assert recording.layout == Layout(800, 5)
    assert np.array_equal(recording.read()[:, 0], HH)


@pytest.mark.parametrize(
    "variables",
    [
        BY_POL,
        {pol: {"I": z.real, "Q": z.imag} for pol, z in BY_POL.items()},
        {f"I{pol.lower()}": z.real for pol, z in BY_POL.items()}
        | {f"Q{pol.lower()}": z.imag for pol, z in BY_POL.items()},
        {"cube": CUBE},
        {"cube": CUBE[:, ::-1].transpose(2, 0, 1), "pols": "VV,VH,HV,HH"},
    ],
)
def test_four_polarizations(matlab, variables):
    recording = matlab(variables, prf=1000)
    read = dict(zip(recording.layout.pols, recording.read().swapaxes(0, 1), strict=True))
    assert read.keys() == BY_POL.keys()
    assert all(np.array_equal(read[pol], BY_POL[pol]) for pol in BY_POL)


def test_csir(matlab):
    recording = matlab({"Cdata": integers(100, 96), "PRI_s": 2e-4, "PCI": {"Range": 3000.6}})
    assert (recording.pulses, recording.layout) == (100, Layout(5000, 96, ("XX",), 3000.6, 15))


def test_sdrdsp_needs_a_choice_and_knows_its_pulse_axis(matlab):
    header = np.zeros((80, 48))
    header[:, 9:12] = 60, 0.0775, 0.435
    variables = {
        "amplitude_complex_T1": integers(80, 70),
        "amplitude_complex_T2": integers(80, 300),
        "amplitude_complex_info": header,
    }
    with pytest.raises(StreamdetError, match=r"--variable: \w+T1 \(80 x 70\), \w+T2 \(80 x 300\)"):
        matlab(variables, prf=1697)
    recording = matlab(variables, prf=1697, variable="amplitude_complex_T2")
    assert (recording.pulses, recording.layout) == (80, Layout(1697, 300, ("XX",), 435, 2.4983))


def test_a_missing_prf_names_the_option(matlab):
    with pytest.raises(StreamdetError, match="--prf"):
        matlab({"x": HH})


def test_an_unclear_pulse_axis_lists_the_choices(npy):
    square = integers(600, 900)
    with pytest.raises(StreamdetError, match="--axes pulse,cell or --axes cell,pulse"):
        npy(square)
    assert np.array_equal(npy(square, axes="cell,pulse").read()[:, 0], square.T)
    with pytest.raises(StreamdetError, match="each axis"):
        npy(square, axes="pulse,pulse")


def test_two_polarizations_must_be_named(npy):
    with pytest.raises(StreamdetError, match="--channels"):
        npy(CUBE[:, :2])
    assert npy(CUBE[:, :2], channels=("VV", "VH")).layout == Layout(1000, 5, ("VV", "VH"))
    assert npy(CUBE[:, :2, 0], channels=("VV", "VH")).layout == Layout(1000, 1, ("VV", "VH"))


def test_real_values_are_refused_unless_they_are_i_and_q(npy):
    with pytest.raises(StreamdetError, match="real-valued"):
        npy(np.abs(HH))
    pairs = np.stack([HH.real, HH.imag], axis=-1).astype("i2")
    assert np.array_equal(npy(pairs).read()[:, 0], HH)


def test_pickled_objects_are_not_loaded(npy):
    with pytest.raises(StreamdetError, match="unsupported"):
        npy(np.array([{}], object))


def test_npz_states_its_own_geometry(tmp_path):
    facts = {"prf_hz": 2000, "range_m": 50 + 3 * np.arange(5), "carrier_hz": 3e9, "pols": ["vv"]}
    write_npz(tmp_path / "a.npz", {"samples": HH, "azimuth_deg": np.full(700, 12), **facts})
    (block,) = open_recording(tmp_path / "a.npz").blocks()
    assert block.layout == Layout(2000, 5, ("VV",), 50, 3, 3e9)
    assert (block.azimuth_deg == 12).all()


@pytest.mark.parametrize("shape", [(200, 827), (130, 4000), (600, 128, 4), (50, 32, 20)])
def test_a_shape_with_two_plausible_readings_is_not_guessed(npy, shape):
    with pytest.raises(StreamdetError, match="unclear: give --axes"):
        npy(integers(*shape))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_frames_of_pulses_are_read_in_turn_with_their_pauses(npy, order):
    frames, names = integers(300, 100, 3), np.array(["frame", "sweep", "cell"])
    recording = npy(frames.transpose(order), axes=",".join(names[list(order)]), frame_rate=4)
    assert np.array_equal(recording.read(), frames.reshape(-1, 1, 3))
    assert [block.first_pulse for block in recording.blocks()] == list(range(0, 75_000, 250))


def test_members_of_cells_and_structs_are_offered_and_have_their_own_settings(tmp_path):
    dwells = np.array([(HH, 800), (2 * HH, 900)], [("iq", object), ("prf", object)])
    cells, pols = np.empty(2, object), np.array(["VV", "HH"], object)
    cells[:] = [CUBE[:, :2], CUBE[:, 2:]]
    savemat(tmp_path / "a.mat", {"dwell": dwells})
    savemat(tmp_path / "b.mat", {"x": cells, "radar": {"PRF": 700, "pols": pols}})
    with pytest.raises(StreamdetError, match=r"dwell\(1\).iq \(700 x 5\), dwell\(2\).iq"):
        open_recording(tmp_path / "a.mat")
    assert open_recording(tmp_path / "a.mat", variable="dwell(2).iq").layout == Layout(900, 5)
    second = open_recording(tmp_path / "b.mat", variable="x{2}")
    assert second.layout == Layout(700, 5, ("VV", "HH"))
    assert np.array_equal(second.read(), CUBE[:, 2:])


def test_a_cell_array_of_version_7_3_is_followed(tmp_path):
    write_mat73(tmp_path / "a.mat", {"prf": 1000})
    with h5py.File(tmp_path / "a.mat", "a") as file:
        members = [file.create_dataset(f"#refs#/{n}", data=n * HH.T).ref for n in (1, 2)]
        file.create_dataset("x", data=members, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = "cell"
    assert np.array_equal(open_recording(tmp_path / "a.mat", variable="x{2}").read()[:, 0], 2 * HH)


def test_octaves_hdf5_has_its_axes_reversed(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x/value"], file["prf/value"] = HH.T, 500.0
        for name in file:
            file[name].attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    recording = open_recording(tmp_path / "a.h5", axes="pulse,cell")
    assert (recording.pulses, recording.layout) == (700, Layout(500, 5))


def test_version_4_is_read_and_octaves_text_is_named(tmp_path):
    savemat(tmp_path / "a.mat", {"x": HH.astype(complex), "prf": 1000.0}, format="4")
    assert np.array_equal(open_recording(tmp_path / "a.mat").read()[:, 0], HH)
    (tmp_path / "b.mat").write_text("# name: x\n# type: complex matrix\n (1,2)\n")
    with pytest.raises(StreamdetError, match=r"Octave.*save -v7"):
        open_recording(tmp_path / "b.mat")


def test_bare_samples_open_once_their_type_and_shape_are_given(tmp_path):
    CUBE[:, :2].astype("<c8").tofile(tmp_path / "a.bin")
    with pytest.raises(StreamdetError, match="--sample-type and --cells"):
        open_recording(tmp_path / "a.bin", prf=1000)
    hints = {"prf": 1000, "cells": 5, "sample_type": "complex64", "channels": "HH,VV", "azimuth": 9}
    (block,) = open_recording(tmp_path / "a.bin", **hints).blocks()
    assert np.array_equal(block.samples, CUBE[:, :2])
    assert (block.azimuth_deg == 9).all()

"""Runs the Python examples in the docs as they are, but on free ports."""

import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import psutil
import pytest

import streamdet
from streamdet.states import State
from streamdet.transport.endpoints import DEFAULT_FEED, DEFAULT_PUBLISH
from streamdet.transport.messages import Counters
from tests.service.rig import PATIENCE_S, blocks, free_endpoint, running, started, wait_until

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / name).read_text()


def examples(name):
    return re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)


DETECT, PUSH, PUBLISH, READ, SIMULATE = examples("python.md")
SENDER, SUBSCRIBER = examples("wire-format.md")


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    cli(*re.search(r"`streamdet (simulate .*?)`", page("python.md"))[1].split(), cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("code", "printed"),
    [(DETECT, "confirmed in cell 7"), (PUSH, "cell 7 at 590 m"), (SIMULATE, "(2000, 2, 14)")],
    ids=["detect", "push", "simulate"],
)
def test_an_offline_example_runs(code, printed, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(code, {})
    assert printed in capsys.readouterr().out


def test_the_simulators_example_labels_its_target(capsys):
    exec(*examples("simulator.md"), {})
    assert capsys.readouterr().out.startswith("(2000, 2, 40) 29")


def test_the_forests_example_separates_its_classes():
    names = {}
    exec(*examples("cascade.md"), names)
    assert ((names["log_odds"] > 0) == names["y"]).mean() > 0.95


@pytest.mark.parametrize(
    ("sender", "reader", "pulses", "printed"),
    [(PUBLISH, READ, 10_000, "alarm in cell 7 at"), (SENDER, SUBSCRIBER, 5000, "cell 7 at pulse")],
    ids=["python", "wire"],
)
def test_a_sender_and_a_reader_work_through_the_daemon(sender, reader, pulses, printed, folder):
    feed, options = free_endpoint(), {"program": (sys.executable, "-c"), "cwd": folder}
    with running(feed=feed) as rig:
        reader = reader.replace(DEFAULT_PUBLISH, rig.daemon.outlets.endpoint)
        with started(reader, stdout=subprocess.PIPE, **options) as reading:
            wait_until(lambda: psutil.Process(reading.pid).net_connections())
            with started(sender.replace(DEFAULT_FEED, feed), **options) as sending:
                assert sending.wait(PATIENCE_S) == 0
            rig.heard.status(pulses_processed=pulses)
            reading.terminate()
            assert printed in reading.stdout.read()


def test_the_wire_examples_are_ten_lines_each():
    assert [len(re.findall(".+", code)) for code in (SENDER, SUBSCRIBER)] == [10, 10]


def test_the_pages_name_every_public_name_field_state_and_counter():
    def unnamed(names, text):
        return {name for name in names if not re.search(rf"[`.]{name}\b", text)}

    with running() as rig:
        rig.send(blocks(7000))
        rig.heard.status(pulses_processed=7000)
    sent = {name for message in rig.heard.messages for name in message}
    counters = [field.name for field in fields(Counters)]
    assert not unnamed(sent, page("wire-format.md"))
    assert not unnamed([*State, *counters], page("failure-modes.md"))
    assert not unnamed(streamdet.__all__, page("python.md"))

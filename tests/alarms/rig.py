"""A keeper of alarms with no daemon, and a scene with a boat that comes and goes."""

import time
from contextlib import closing, contextmanager

import numpy as np

from streamdet import Block, Decisions
from streamdet.alarms import listing
from streamdet.alarms.keeper import Keeper
from streamdet.alarms.store import Store
from streamdet.outputs.recent import Recent
from streamdet.states import State
from streamdet.transport.messages import Status
from tests.outputs.test_plotters import TRACK, report
from tests.service.rig import LAYOUT, TARGET_CELL, sea


def passing_boat(seconds=50, there=(25, 32)):
    samples, time_s = sea(seconds * 1000), np.arange(seconds * 1000) / 1000
    away = (time_s < there[0]) | (time_s >= there[1])
    samples[away, :, TARGET_CELL - 1] = sea(away.sum(), seed=1)[:, :, 0]
    return list(Block(LAYOUT, samples, 0).pieces(64))


def stored(folder, **filters):
    return listing.alarms(Store(folder), listing.Filters(**filters))


def spells(folder):
    return listing.spells(Store(folder), listing.Filters())


class Desk:
    def __init__(self, keeper):
        self.keeper, self.recent = keeper, Recent(LAYOUT)
        self.recent.add(Block(LAYOUT, sea(41_000), 0), Decisions.none(LAYOUT.cells))

    def track(self, id, state="confirmed", **fields):
        facts = {"id": id, "state": state, "alarm": True, "cell": 6, "end_pulse": 20_500}
        self.keeper.take_track(report(TRACK | facts | fields), self.recent, 1)

    def status(self, state, after_s=0.0):
        state = State(state)
        status = Status(
            time.time() + after_s, 0, state, state.sentence, "", 0.5, 0.1, state.healthy
        )
        self.keeper.take_status(status, self.recent)


@contextmanager
def desk(folder, *destinations, most_bytes=10**9):
    with closing(Keeper(folder, most_bytes, destinations)) as keeper:
        yield Desk(keeper)

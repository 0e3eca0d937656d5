"""A GNU Radio flowgraph that feeds streamdet: noise in every cell, and a Doppler tone in one.

Run it with GNU Radio's own Python, beside `streamdet run --config examples/gnuradio.toml`.
For a real radar, replace everything before `to_pulses` with its range-compressed samples.
"""

import argparse
import signal

from gnuradio import analog, blocks, gr, zeromq

PRF_HZ, CELLS = 1000, 14
TARGET_CELL, TARGET_DOPPLER_HZ = 7, 40


def receiver(graph):
    """One stream of complex samples: each pulse's cells in turn, nearest first."""
    cells = blocks.interleave(gr.sizeof_gr_complex)
    for cell in range(1, CELLS + 1):
        source = analog.noise_source_c(analog.GR_GAUSSIAN, 1.0, cell)
        if cell == TARGET_CELL:
            echo = analog.sig_source_c(PRF_HZ, analog.GR_COS_WAVE, TARGET_DOPPLER_HZ, 10.0)
            both = blocks.add_cc()
            graph.connect(source, (both, 0))
            graph.connect(echo, (both, 1))
            source = both
        graph.connect(source, (cells, cell - 1))
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feed", default="tcp://127.0.0.1:5555", help="where the sink binds")
    parser.add_argument("--push", action="store_true", help="use a PUSH sink, not a PUB sink")
    parser.add_argument("--no-tags", action="store_true", help="turn the sink's Pass Tags off")
    parser.add_argument("--key", default="", help="the PUB sink's filter key")
    parser.add_argument("--speed", type=float, default=1.0, help="times real time")
    options = parser.parse_args()

    stops = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)  # before any thread starts
    graph = gr.top_block()
    # One item is now one pulse, so every message starts on a pulse and tags count pulses.
    to_pulses = blocks.stream_to_vector(gr.sizeof_gr_complex, CELLS)
    # Real hardware keeps its own pace, and needs no throttle.
    throttle = blocks.throttle(gr.sizeof_gr_complex * CELLS, PRF_HZ * options.speed)
    throttle.set_max_noutput_items(64)
    sink_options = (gr.sizeof_gr_complex, CELLS, options.feed, 100, not options.no_tags, -1)
    if options.push:
        sink = zeromq.push_sink(*sink_options)
    else:
        sink = zeromq.pub_sink(*sink_options, options.key)
    graph.connect(receiver(graph), to_pulses, throttle, sink)

    graph.start()
    print(f"Sending on {sink.last_endpoint()}", flush=True)
    signal.sigwait(stops)
    graph.stop()
    graph.wait()


if __name__ == "__main__":
    main()

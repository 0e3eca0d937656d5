"""The daemon: its loop, settings, reload and profiling."""

"""Where results go: subscribers, plotters, the log, metrics and the terminal."""

"""Files and the simulator, as blocks of pulses."""

"""From raw pulses to corrected windows and clutter spectra, which every model starts from."""

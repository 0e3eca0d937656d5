"""The shape of the graph model's images, which the maps and the networks agree on."""

MAPS = ("stft", "wvd", "spwvd")
COLUMNS = 32  # along time, oldest first
HOP_COLUMNS = 6
ROWS = 32  # along Doppler
LEVELS_PER_NEPER = 20  # a pixel is a byte: this times ln(1 + value / clutter)
WINDOW_S = 0.512  # the pulses that an image sees

"""What each term and column of the report means."""

TERMS = {
    "dwell": "One recording.",
    "data and labels": "Where the dwell came from, and how its target's place is known.",
    "cell, cells": "One step in range, and how many the dwell has.",
    "seconds": "The dwell's length.",
    "window": "One cell at one 0.064 s hop: the unit that is decided, and counted.",
    "clutter": "The sea's own echo. A clutter window has no target in its cell or beside it.",
    "spill": "The cells beside a target's, which hold some of its echo and are not counted.",
    "SCR": "Signal-to-clutter ratio: the power that the target adds to its cell, over the mean "
    "power of the clutter cells.",
    "pol": "The polarizations used, as transmit and receive: H is horizontal, and V vertical. "
    "'all' is every live one together.",
    "obs": "The observation: how many seconds of a cell's past enter one score.",
    "method": "The detector: a model, or a rival that is fitted for the comparison.",
    "score": "What a method gives each window. Higher is more like a target.",
    "set rate": "The false-alarm rate that the threshold is meant to give.",
    "Pd": "Probability of detection: the share of the target's windows over the threshold.",
    "realised pfa": "The share of clutter windows over the same threshold: the false alarms.",
    "matched Pd": "Pd at the threshold that gives exactly the set rate on the test clutter. It "
    "compares methods fairly, but no live system knows that threshold.",
    "[low, high]": "A 95 % interval, from resampling blocks of time.",
    "ROC": "Pd against the realised rate, as the threshold moves.",
    "accuracy": "The share of all windows that are given to the right class.",
    "training accuracy": "The same, on the windows that the method was fitted to.",
    "fit": "Seconds of CPU that one fit took.",
    "precision": "As the deep-forest paper's equation 26 has it: the share of the windows that "
    "are called targets which are.",
    "time to confirm": "From the first tested window with the target to a confirmed track on it.",
    "false tracks": "Confirmed tracks that were on no target.",
    "effort, seed, gap": "The share of the full training that was done, what starts its random "
    "numbers, and the time left out between training and test.",
}

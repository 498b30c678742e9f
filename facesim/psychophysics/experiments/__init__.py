"""Finished experiments, which play the trial lists in a browser or in PsychoPy."""

"""The parts of `class_prior`: example heads, lamps, look-alike patches, and a probe's score."""

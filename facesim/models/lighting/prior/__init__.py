"""The parts of `class_prior`: example heads, lamps, and the search for look-alike patches."""

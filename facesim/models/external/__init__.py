"""Models that wrap a user's classifier, function or network."""

"""Fitting a capture to photographs, from image statistics. Nothing here can see a model."""

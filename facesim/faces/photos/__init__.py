"""Photographs as a face source."""

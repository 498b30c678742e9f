"""Photometric stereo: from a face's images to its field, its surface and new images of it."""

"""Models that compare pixels, or features of them, with no idea of light or shape."""

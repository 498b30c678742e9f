"""Models of how a face's image changes with the light."""

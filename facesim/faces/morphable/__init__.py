"""Heads drawn from statistical models of shape."""

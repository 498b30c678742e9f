"""Inverse graphics: the head, pose and light that explain an image."""

"""What a model's features hold, measured on plain arrays."""

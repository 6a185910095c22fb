"""Turns a model's Python source into IR, cut into atomic steps."""

"""Translates a model's Python code to the IR. Only `frontends.python` imports it."""

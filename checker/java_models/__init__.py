"""The models that drive Java code: a program with a `main`, and a pool."""

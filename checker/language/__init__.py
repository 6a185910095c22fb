"""What models are written with: the core, and the primitives built on it."""

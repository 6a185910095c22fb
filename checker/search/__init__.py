"""Search strategies over a compiled program, one to a file."""

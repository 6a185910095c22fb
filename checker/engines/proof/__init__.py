"""Proves safety for any number of threads. docs/proofs.md has the method and its argument."""

"""Turns a schedule into a trace that a person can follow, and stores it."""

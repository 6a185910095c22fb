"""The intermediate representation. Nothing in it is particular to Python."""

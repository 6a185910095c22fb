"""Reads JVM class files, and translates their bytecode to the IR."""

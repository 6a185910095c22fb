"""What Python's built-ins and standard library mean in a model, written in the model language."""

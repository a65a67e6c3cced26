"""The model folder: immutable versions, aliases, and the models that are loaded from it."""

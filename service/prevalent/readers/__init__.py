"""Request bodies and files to a Batch.

A format's module only finds the cells, as a `Frame`. What they mean is decided once for all formats:
by `infer` for training data, and by `match` for data that goes to a trained model.
"""

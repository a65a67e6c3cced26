"""Scores in, shares out: methods, interval, shift, fit check, sketch and metrics."""

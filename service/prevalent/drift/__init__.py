"""The history of recorded batches, and prevalence over time with its alarms.

A batch is kept as sketches, which add up. So each is also added to its quarter-hour and its day in the
transaction that records it, and a window is estimated from a few such rollups, however many batches it has.
"""

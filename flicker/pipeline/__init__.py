"""One film or many through the pool of workers: segments, the journal, resuming, clusters.

`run.py` is the way in.
"""

"""Making a dataset from films: `building/` it, its `review/` in a browser, `merging/` the labels.

All three use `workspace.py`, which stores films and people, and `labels.py`, which stores labels.
"""

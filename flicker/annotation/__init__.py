"""Making a dataset from films: `building/` it, its `review/` in a browser, `merging/` the labels.

The three share `workspace.py`, the record of films and people, and `labels.py`, labellers' work.
"""

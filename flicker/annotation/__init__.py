"""Making a dataset from films: `building/` it, its `review/` in a browser, `merging/` the labels.

All three use `workspace.py`, which stores films and people, and `labels.py`, which stores labels.
`naming/` is the page on which people are named, and `serving/` what the two pages share.
"""

"""Making a dataset from films: building it, reviewing it in a browser, merging the labels.

`workspace.py` is the folder that the three share.
"""

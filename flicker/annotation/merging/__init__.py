"""Merging the labellers' work into one label a person, in files that other programs read.

Files come in through `submissions.py` and `importing.py`, `consensus.py` combines the labels, and
`publishing.py` and `exporting.py` write the result.
"""

"""From many labellers to one label a person, in the files that other programs read.

Files come in through `submissions.py` and `importing.py`, `consensus.py` combines the labels, and
`publishing.py` and `exporting.py` write the result.
"""

"""Results in the formats of other tools, one module a format.

`files.py` chooses the paths and writes each whole or not at all.
"""

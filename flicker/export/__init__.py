"""Results in the formats of other tools, one module a format.

`formats.py` lists the formats and writes each whole or not at all. `subset.py` is what they all
start from: the chosen people of one film, with the options of the export.
"""

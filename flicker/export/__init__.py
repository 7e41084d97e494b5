"""Results in the formats of other tools, one module a format.

`formats.py` lists the formats and writes each atomically. Every writer takes a `Subset`, which
holds the chosen people of one film and the export's options.
"""

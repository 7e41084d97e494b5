"""Films in and out. Nothing here knows of people.

`source.py` opens a film or a picture, `reader.py` decodes in order and `seeking.py` out of order.
A `Frame` of `frames.py` converts itself to what a player shows. `writer.py` encodes.
"""

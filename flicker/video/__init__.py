"""Reading and writing video. Nothing here knows about poses.

`source.py` opens any input. `reader.py` decodes in order, and `seeking.py` reaches chosen frames.
A `Frame` of `frames.py` converts itself to what a player shows. `writer.py` encodes.
"""

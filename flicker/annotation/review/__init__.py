"""The local page on which people correct a dataset.

`page/` runs in the browser and asks `server.py`, which hands labels on to `session.py` and gets
pictures from `images.py`.
"""

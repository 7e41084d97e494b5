"""The local page on which labellers correct a dataset.

`page/` runs in the browser and sends requests to `server.py`. `session.py` decides whom a labeller
gets next and which labels may be saved, using `live.py` for the dataset's current state and
`leases.py` for who has whom open. `views.py` and `images.py` prepare what the page shows, and
`adding.py` poses the people whom the model missed.
"""

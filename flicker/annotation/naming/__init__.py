"""The local page on which a user names people and corrects their groups.

`page/` runs in the browser and sends requests to `server.py`. `cards.py` arranges the people as
the page shows them, and `corrections.py` turns what the user does into track edits. `session.py`
saves and undoes those, and `films.py` reads each results file and its thumbnails.
"""

from flicker.annotation.naming.server import review_people

__all__ = ["review_people"]

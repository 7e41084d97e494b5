"""Pictures of results: overlays, contact sheets, pages and reels.

`drawing.py` draws poses. The other modules choose frames and write files.
"""

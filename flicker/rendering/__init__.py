"""Pictures of results: overlays on films, and contact sheets.

`drawing.py` draws a pose, and the rest choose frames and write files.
"""

"""Converts the public data behind the shipped weights into datasets that `flicker train` reads.

`sources.py` reads each public dataset, `teacher.py` adds model labels where they are wanted, and
`pictures.py` writes a COCO file. `recipes.py` says which of these steps each source goes through.
"""

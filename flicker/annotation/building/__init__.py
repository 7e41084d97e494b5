"""From films to a dataset, as FLIC was made (MODEC, section 6.1).

`sources.py` gets each film's poses, `candidates.py` filters them by a `plan.py`, `picking.py` seeks
variety, `splitting.py` sets parts aside, and `build.py` runs them in turn.
"""

"""From films to a dataset, as FLIC was made (MODEC, section 6.1).

`build.py` runs the steps in turn. `sources.py` finds each film's results, and `posing.py` chooses
the model. `candidates.py` filters the people by a `plan.py`, and `scanning.py` decodes their
frames. `picking.py` picks varied ones, and `splitting.py` assigns the splits. `identity.py` and
`copies.py` recognise films that the dataset has already.
"""

"""From pictures to `Poses`: the model file, and the estimator that runs it.

Start at `estimator.py`. Each kind of model has one module in `parsers/`, behind the protocols of
`model.py`. This folder joins a detector, MODEC and the armlets, and knows nothing of film files.
"""

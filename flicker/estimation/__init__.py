"""One picture to `Poses`: the model file, and the estimator that runs it.

It joins a detector, MODEC and the armlets, and knows nothing of films.
"""

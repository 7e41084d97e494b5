"""The recipes of the two pose models, and the stages that complete a trained MODEC."""

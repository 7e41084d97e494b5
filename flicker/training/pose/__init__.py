"""The `default` and `paper` recipes, and the stages that all pose recipes share."""

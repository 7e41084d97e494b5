"""The local page on which people correct a dataset."""

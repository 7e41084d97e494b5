"""One module for each kind of pose model, with the record that its file stores and its parser."""

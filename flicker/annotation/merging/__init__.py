"""From many labellers to one label a person, in the files that other programs read."""

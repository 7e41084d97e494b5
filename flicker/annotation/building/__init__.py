"""From films to a dataset, as FLIC was made (MODEC, section 6.1)."""

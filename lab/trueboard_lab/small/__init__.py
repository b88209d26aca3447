"""The parts of the study `small`."""

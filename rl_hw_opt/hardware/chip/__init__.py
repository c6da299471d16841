"""Putting a design into a chip: pipelines, hand-off files, and scores of other netlists."""

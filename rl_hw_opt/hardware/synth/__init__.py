"""Whole designs: from RTL to a front of proven netlists."""

"""Proof that a netlist computes its function, for every input."""

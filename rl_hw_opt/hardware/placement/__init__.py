"""Placing a finished netlist in rows, and the wires that follow from a placement."""

"""Circuits of library cells: their Verilog, and their simulation."""

"""Area, delay and power of a netlist."""

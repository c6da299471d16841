"""Cell libraries: reading Liberty, and its cells and wires as models."""

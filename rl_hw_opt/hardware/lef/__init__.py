"""LEF files: the sizes and pins of cells, and the wires between them."""

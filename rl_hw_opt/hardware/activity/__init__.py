"""How a design's inputs change: at random, or as a VCD or SAIF file says."""

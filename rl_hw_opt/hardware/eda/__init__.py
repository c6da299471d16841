"""Outside design tools: Yosys and ABC, and OpenSTA."""

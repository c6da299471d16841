"""Cell libraries, gate-level netlists, and their area, timing and power."""

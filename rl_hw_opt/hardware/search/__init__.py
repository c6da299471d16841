"""Mapping bit heaps onto library cells, and the local search that improves them."""

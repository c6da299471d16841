"""Smaller, faster arithmetic on a library of cells. Nothing here needs Ray or PyTorch."""

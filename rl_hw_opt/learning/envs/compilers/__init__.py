"""Environments on real compilers: pass order, inlining, and GCC one function at a time."""

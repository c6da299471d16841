"""As much of Tcl as constraint files use. It has no command that runs a program or writes a file.

Python's own Tcl comes with `tkinter`, which many installations lack, and `pyosys` has none.
"""

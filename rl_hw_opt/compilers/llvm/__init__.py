"""Driving clang and LLVM: inlining decisions and single passes."""

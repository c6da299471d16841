"""Programs, and the LLVM, CompilerGym and GCC back ends that make them smaller."""

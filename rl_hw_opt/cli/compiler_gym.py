"""`rl-hw-opt install-compiler-gym`."""

from rl_hw_opt.compilers.llvm.compiler_gym_files import install


def install_compiler_gym() -> None:
    """Install CompilerGym's LLVM service into the cache folder, apart from this environment.

    It needs pip, one of micromamba, mamba and conda, and the package libtinfo5.

    \b
    Example:
      rl-hw-opt install-compiler-gym
    """
    print("Installing CompilerGym and LLVM 10, unless they are there already.", flush=True)
    print(f"CompilerGym is in {install()}. Use it with 'backend: compiler_gym'.")
    print("While it runs, its service accepts connections from any host, without authentication.")

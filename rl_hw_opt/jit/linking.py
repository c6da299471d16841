"""Numba pipelines that optimise a kernel's helpers once, together with the kernel.

Numba optimises each function and makes its machine code, and then does both again inside every
caller. The search's calls are ten deep. Here a helper stays unoptimised LLVM IR, and a kernel links
all the helpers that it reaches into one module, as link-time optimisation does.

This reaches into Numba's internals, which is why setup.cfg allows only one minor version of it.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from rl_hw_opt.jit.shortcuts import shortcuts


class _HelperLibrary(JITCodeLibrary):
    """A helper's IR, from which no machine code is made."""

    environment: tuple[str, Any]

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self  # so that Numba calls the method below

    def set_env(self, name: str, environment: Any) -> None:
        """A function's Python objects, which `print` needs. Their address is set by the kernel."""
        self.environment = name, environment

    def _get_module_for_linking(self) -> Any:
        raise TypeError(f"{self.name} is a helper, so only a @kernel or a helper can call it.")


class _KernelLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        reached = list(dict.fromkeys(self._linking_libraries))
        for library in reached:  # which grows
            if isinstance(library, _HelperLibrary):
                reached += [
                    x for x in dict.fromkeys(library._linking_libraries) if x not in reached
                ]
        helpers = [each for each in reached if isinstance(each, _HelperLibrary)]
        self._linking_libraries = [each for each in reached if each not in helpers]
        exported = {each.name for each in self.get_defined_functions()}
        for helper in helpers:
            self._final_module.link_in(helper._final_module, preserve=True)
        for function in self.get_defined_functions():
            if function.linkage == llvm.Linkage.external and function.name not in exported:
                function.linkage = "internal"
        super().finalize()
        for helper in helpers:
            self.codegen.set_env(*helper.environment)

    def _optimize_final_module(self) -> None:
        """One round at -O2. Unrolling and -O3 would double LLVM's time, for no more speed."""
        options = llvm.create_pipeline_tuning_options(speed_level=min(config.OPT, 2))  # type: ignore[attr-defined]
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        options.loop_vectorization = config.LOOP_VECTORIZE  # type: ignore[attr-defined]
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _WithLibrary(Compiler):
    library_class: type[JITCodeLibrary]

    def compile_extra(self, func: Any) -> Any:
        library = self.library_class(self.state.targetctx.codegen(), func.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        with shortcuts():
            return super().compile_extra(func)


class HelperCompiler(_WithLibrary):
    library_class = _HelperLibrary


class KernelCompiler(_WithLibrary):
    library_class = _KernelLibrary

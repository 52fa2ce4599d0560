"""Builds the C++ core. Everything else is in pyproject.toml."""

import os
import tempfile
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension, build_ext
from setuptools import setup
from setuptools.errors import CompileError, LinkError

# No -march flag: the kernels choose their instruction set at run time. No -ffast-math: it
# would switch the whole process to flushing subnormals, and missing values are carried as NaN.
# Unless told that nothing traps, GCC leaves loops with a minimum or a maximum unvectorised.
GNU_FLAGS = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
GNU_FLAGS += ["-Wall", "-Wextra", "-Wno-psabi"]
MINGW_FLAGS = [
    "-std=c++17",
    "-DMS_WIN64=",  # which older Pythons' headers define only for MSVC
    "-Wa,-mbig-obj",
    # GCC spills AVX vectors to a stack that Windows aligns to only 16 bytes (GCC bug 54412).
    "-Wa,-muse-unaligned-vector-move",
]
OPENMP_PROBE = "#include <omp.h>\nint main() { return omp_get_max_threads() < 1; }\n"


class BuildCore(build_ext):
    """Adds the compiler's flags, with OpenMP if it has it and OGIVE_OPENMP is not 0."""

    def initialize_options(self) -> None:
        super().initialize_options()
        # On Windows, "mingw32" chooses GCC. MSVC lacks the extensions that the vector kernels need.
        self.compiler = os.environ.get("OGIVE_COMPILER")

    def build_extensions(self) -> None:
        (core,) = self.extensions
        if self.compiler.compiler_type == "mingw32":
            core.extra_compile_args = [*MINGW_FLAGS]  # in place of pybind11's, which are MSVC's
            core.extra_link_args += ["-static"]  # so that the wheel needs none of GCC's DLLs
        if self.compiler.compiler_type == "msvc":
            compile_flags, link_flags = ["/openmp"], []
        else:
            core.extra_compile_args += GNU_FLAGS + os.environ.get("OGIVE_CXXFLAGS", "").split()
            compile_flags = link_flags = ["-fopenmp"]
        if os.environ.get("OGIVE_OPENMP") != "0" and self.builds_with(compile_flags, link_flags):
            core.extra_compile_args += compile_flags
            core.extra_link_args += link_flags
        super().build_extensions()

    def builds_with(self, compile_flags: list[str], link_flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.cpp")
            source.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=compile_flags)
                self.compiler.link_executable(
                    objects, "probe", folder, extra_postargs=link_flags, target_lang="c++"
                )
            except (CompileError, LinkError):
                return False
        return True


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


ParallelCompile("OGIVE_BUILD_JOBS").install()
setup(
    ext_modules=[
        Pybind11Extension(
            "ogive._core",
            files("*.cpp"),
            include_dirs=["src/ogive/include"],
            depends=files("*.hpp"),
            cxx_std=17,
        )
    ],
    cmdclass={"build_ext": BuildCore},
)

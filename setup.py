"""Compiles the kernels as part of an install. The project is described in pyproject.toml."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithKernels(build_py):
    def run(self):
        if os.environ.get("KMEANS_SPARK_PRECOMPILE") != "0":
            command = [sys.executable, "-m", "kmeans_spark.precompile"]
            if subprocess.run(command, cwd=Path(__file__).parent).returncode:
                self.warn("the kernels were not compiled, so each compiles on its first use")
        super().run()


setup(cmdclass={"build_py": BuildWithKernels})

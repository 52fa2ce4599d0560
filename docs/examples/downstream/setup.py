from Cython.Build import cythonize
from setuptools import Extension, setup

import ogive

include = [ogive.get_include()]
plant = Extension("plant", ["plant.pyx"], include_dirs=include)
setup(ext_modules=cythonize([plant], include_path=include, language_level=3))

#!python
"""The `headrace` command of a wheel. It becomes the native program, and imports as little as it can."""

import _signal  # type: ignore[import-not-found]
import os
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("headrace")
if package is None or package.origin is None:
    sys.exit("headrace: cannot find the package that this command belongs to")
# Python ignores these, and the program would inherit that.
for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(number, _signal.SIG_DFL)
# The program looks there for drivers and for a newer DuckDB.
os.environ["HEADRACE_PYTHON_PATH"] = os.pathsep.join(sys.path)
os.execv(package.origin.removesuffix("__init__.py") + "libs/headrace", sys.argv)

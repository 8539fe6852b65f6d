"""The Python side of uniqd-bench, which carries this folder within it as a zip file.

Its arguments are MEMFD MODULES PROGRAMS.
"""

import sys

from server import serve

serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])

"""The Python side of uniqd-bench, which carries this folder within it as a zip file.

serve MEMFD MODULES PROGRAMS   answer uniqd-bench's requests
script JOB                     be the NumPy script that uniqctl is measured against
"""

import sys

if sys.argv[1] == "serve":
    from server import serve

    serve(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
else:
    from libraries import run_script

    run_script(sys.argv[2])

"""The Python side of uniqd-bench, which carries this folder within it as a zip file.

serve MEMFD MODULES PROGRAMS   answer uniqd-bench's requests
script JOB                     be the NumPy script that uniqctl is measured against
diff-checkpoints               be the one for two checkpoints in this folder
"""

import sys

if sys.argv[1] == "serve":
    from server import serve

    serve(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
elif sys.argv[1] == "diff-checkpoints":
    from checkpoints import run_diff_script

    run_diff_script()
else:
    from libraries import run_script

    run_script(sys.argv[2])

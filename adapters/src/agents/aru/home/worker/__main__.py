"""Starts the worker, on a newer Python if this one is too old to read the rest of it."""

import os
import shutil
import sys

LEAST = (3, 11)

if tuple(sys.version_info) < LEAST:
    for minor in range(20, LEAST[1] - 1, -1):
        newer = shutil.which(f"python3.{minor}")
        if newer and not os.environ.get("HOOKSPAN_PYTHON"):
            os.execv(newer, [newer, "-E", "-B", "-u", sys.argv[0]])
    sys.exit(f"this is Python {sys.version.split()[0]}")
else:
    from hookspan_worker.server import main

    main(sys.argv[0])

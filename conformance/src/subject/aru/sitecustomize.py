"""Spares Aru's interpreter the work that takes two thirds of a short run.

It collects garbage less often, and goes without Anthropic's SDK, which Aru imports if it can and
does not use with the scripted model. Nothing of Aru is touched, and the processes that it starts
do not inherit this.
"""

import atexit
import gc
import os
import sys

os.environ.pop("PYTHONPATH", None)
sys.modules["anthropic"] = None  # type: ignore[assignment]
gc.set_threshold(1_000_000)
# Registered first, so it runs after the plugins' own exit handlers.
atexit.register(gc.freeze)

"""Makes Python collect garbage less often under Aru, which spends a third of a short run on that.

Nothing of Aru is touched, and the processes that it starts do not inherit this.
"""

import atexit
import gc
import os

os.environ.pop("PYTHONPATH", None)
gc.set_threshold(1_000_000)
# Registered first, so it runs after the plugins' own exit handlers.
atexit.register(gc.freeze)

"""Run a rule's script with the library that came with this workflow.

A conda job has no installed copy, and any other copy would not be the code that the rules
fingerprint. In a checkout the library is src/; in a wheel it is the folder around the workflow.
"""

import atexit
import gc
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

HOME = Path(__file__).resolve().parents[2]
LIBRARY = HOME if (HOME / "__init__.py").exists() else HOME / "src"

spec = spec_from_file_location("robid", LIBRARY / "__init__.py")
assert spec and spec.loader
sys.modules["robid"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["robid"])
# Imports and syntax trees make many objects and no garbage, so collect seldom, and not at exit.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

if __name__ == "__main__":
    # Once glibc has freed so large a block, it reuses the memory of smaller arrays. Before that it
    # hands it back to the system each time. See M_MMAP_THRESHOLD in mallopt(3).
    bytes(16 << 20)
    try:
        from robid.wiring.runner import main

        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)

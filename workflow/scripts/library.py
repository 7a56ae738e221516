"""Make `robid` mean the library that came with this workflow.

A conda job has no installed copy, and any other copy would not be the code that the rules
fingerprint. In a checkout the library is src/; in a wheel it is the folder around the workflow.
"""

import importlib.util
import sys
from pathlib import Path

home = Path(__file__).resolve().parents[2]
package = home if (home / "__init__.py").exists() else home / "src"
spec = importlib.util.spec_from_file_location("robid", package / "__init__.py")
sys.modules["robid"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["robid"])

from robid.wiring.jobs import running  # noqa: E402

__all__ = ["running"]

"""Let `python -m robid` run the `robid` command."""

from .cli import main

raise SystemExit(main())

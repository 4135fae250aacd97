import importlib
import sys
import warnings

from hinexp import DataWarning

PARTS = (
    "peers",
    "kernel",
    "timings",
    "features",
    "cluster",
    "growth",
    "events",
    "training_step",
    "ease",
    "heteblend",
    "target_vectors",
)
OPTIONAL_PARTS = ("million_targets",)
"""Parts that run only by name, since they need more memory than a laptop may have."""

warnings.simplefilter("ignore", DataWarning)  # notes on the protocol would interrupt the tables
for part in sys.argv[1:] or PARTS:
    if part not in PARTS + OPTIONAL_PARTS:
        sys.exit(f"Unknown part {part!r}. Choose from: {', '.join(PARTS + OPTIONAL_PARTS)}")
    print(f"\n## {part}\n", flush=True)
    importlib.import_module(f"benchmarks.{part}").main()

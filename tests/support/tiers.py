"""The lower tiers of the tests take a sample of each sweep. sweeps.c has the same rule."""

import os

TIER = os.environ.get("GNNRUN_TEST_TIER", "all")
SEED = int(os.environ.get("GNNRUN_TEST_SEED", 0))


def sample(items, one_in):
    """Those that this run takes, where the quick tier takes one in `one_in`, and never none."""
    items = list(items)
    stride = {"quick": one_in, "sample": (one_in + 2) // 3, "all": 1}[TIER]
    stride = min(stride, len(items))
    return [item for number, item in enumerate(items) if (number + SEED) % stride == 0]

"""With this folder on PYTHONPATH, a training worker spawns its jobs as it does on macOS, where it would fork them."""

import multiprocessing
import sys

if "worker" in sys.orig_argv:
    from ridgeserve.worker import child

    child._processes = multiprocessing.get_context("spawn")

"""When a process ends: on a signal, or with its parent."""

import ctypes
import os
import signal
import sys
import threading
import time

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PR_SET_PDEATHSIG = 1


class StopRequest:
    """Turns the stop signals into a flag, so that a loop ends between two steps and never inside one."""

    def __init__(self) -> None:
        self.made = False
        for number in STOP_SIGNALS:
            started_by_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not started_by_nohup:
                signal.signal(number, self._make)

    def _make(self, _number: int, _frame: object) -> None:
        self.made = True


def end_with_parent(parent: int, by: signal.Signals) -> None:
    """Receive a signal when the process `parent` dies, however it dies."""
    if sys.platform == "linux":
        # The kernel sends it, so it arrives even while LAPACK holds the interpreter's lock.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(by))
        if os.getppid() != parent:
            os.kill(os.getpid(), by)
    else:
        threading.Thread(target=_watch, args=(parent, by), daemon=True).start()


def _watch(parent: int, by: signal.Signals) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), by)

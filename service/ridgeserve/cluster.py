"""Workers on a Dask cluster. Each of its processes needs the same version of ridgeserve."""
# mypy: allow-untyped-calls

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import cycle, repeat
from operator import add
from typing import Any

from dask.delayed import Delayed, delayed
from distributed import Client, Future, KilledWorker, wait
from distributed.comm.core import CommClosedError

from ridgeserve.arrays import Floats
from ridgeserve.errors import UnavailableError
from ridgeserve.numerics.parallel import Calls, Result, Step, Workers, unwatched

CONNECT_SECONDS = 5.0
# How long a job waits while the cluster has no worker at all, as when they are being restarted.
WORKERLESS_SECONDS = 60.0
POLL_SECONDS = 1.0


class Cluster(Workers):
    remote = True

    def __init__(self, client: Client) -> None:
        self._client = client

    def __reduce__(self) -> tuple[type[Workers], tuple[()]]:
        """Work that has been sent to a worker does its own parts there."""
        return Workers, ()

    def keep(self, value: Any) -> Future[Any]:
        # Scattered data would die with its worker. The scheduler remembers a task, and can run it again.
        return self._client.submit(partial(_itself, value), pure=False)

    def map(self, function: Callable[..., Result], calls: Calls, step: Step = unwatched) -> list[Result]:
        places = self._dealt() if len({_kept_keys(call) for call in calls}) == 1 else repeat({})
        futures = [self._client.submit(function, *call, pure=False, **next(places)) for call in calls]
        self._follow(futures, step)
        return self._client.gather(futures)

    def total(self, function: Callable[..., Floats], calls: Calls, step: Step = unwatched) -> Floats:
        parts = [delayed(function)(*call) for call in calls]
        # Following the parts themselves would keep every one of them in memory.
        *receipts, total = self._client.compute([*map(delayed(len), parts), _tree_sum(parts)])
        self._follow(receipts, step)
        self._follow([total], unwatched)
        return total.result().copy(order="K")  # what comes off the wire may be read-only

    def _dealt(self) -> Iterator[dict[str, Any]]:
        """Each thread in turn. Dask would queue calls that need the same data on the one worker that has it."""
        threads = sorted((turn, worker) for worker, count in self._client.nthreads().items() for turn in range(count))
        return cycle([{"workers": [worker], "allow_other_workers": True} for _, worker in threads] or [{}])

    def _follow(self, futures: Sequence[Future[Any]], step: Step) -> None:
        """Return once all are done, and raise as soon as one has failed."""
        pending, staffed_at = set(futures), time.monotonic()
        while pending:
            try:
                done, pending = wait(pending, POLL_SECONDS, return_when="FIRST_COMPLETED")
            except TimeoutError:
                done = set()
                if self._client.nthreads():
                    staffed_at = time.monotonic()
                elif time.monotonic() - staffed_at > WORKERLESS_SECONDS:
                    raise UnavailableError(
                        "no_dask_workers",
                        f"The Dask scheduler has had no workers for {WORKERLESS_SECONDS:g} s. Start one with "
                        "`dask worker ADDRESS`, then submit the job again.",
                    ) from None
            for future in done:
                if future.status != "finished":
                    future.result()
                step(1 / len(futures))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UnavailableError(
            "scheduler_unreachable",
            f"The Dask scheduler at {address} cannot be reached ({error}). Start it with `dask scheduler`, correct "
            "`--scheduler`, or leave that out to fit on this machine.",
        ) from error
    try:
        with warnings.catch_warnings(), client.as_current():
            warnings.filterwarnings("ignore", "Sending large graph")  # see `Cluster.keep`
            yield Cluster(client)
    except KilledWorker as error:
        raise UnavailableError(
            "dask_workers_died",
            "Several Dask workers died on the same part of the job, most likely for lack of memory. Raise their "
            "`--memory-limit`, or lower `centers`.",
        ) from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise UnavailableError(
            "scheduler_unreachable",
            f"The Dask scheduler at {address} was lost during the job. Check its log, then submit the job again.",
        ) from error
    finally:
        client.close()


def _kept_keys(call: tuple[Any, ...]) -> frozenset[object]:
    return frozenset(argument.key for argument in call if isinstance(argument, Future))


def _tree_sum(parts: Sequence[Delayed]) -> Delayed:
    """Rounding depends on the order of a sum, so that must not depend on who finishes first."""
    half = len(parts) // 2
    return delayed(add)(_tree_sum(parts[:half]), _tree_sum(parts[half:])) if half else parts[0]


def _itself(value: Result) -> Result:
    return value

"""What a job's process does. It reads and writes blobs, and leaves the database to the worker."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import msgspec
from threadpoolctl import threadpool_limits

from ridgeserve.config import Config
from ridgeserve.errors import UnavailableError
from ridgeserve.model import artifact
from ridgeserve.numerics.parallel import THIS_PROCESS, Workers
from ridgeserve.operations.catalog import Serving, compared
from ridgeserve.operations.payloads import read_upload
from ridgeserve.operations.storage import open_blobs, translated
from ridgeserve.progress import Progress
from ridgeserve.settings.spec import parse_spec
from ridgeserve.training import cross_validate, train
from ridgeserve_store import Blob, Job

# On small matrices BLAS threads gain little, and on a busy machine they mostly wait for each other.
MOST_ROWS_ON_ONE_THREAD = 2_000


class Task(NamedTuple):
    """`serving` is the version that a training job's model will be compared with."""

    job: Job
    serving: Serving | None
    config: Config


class Outcome(NamedTuple):
    info: dict[str, Any]
    artifact: Blob | None = None


def execute(task: Task, progress: Progress) -> Outcome:
    job, config = task.job, task.config
    blobs, spec = open_blobs(config), parse_spec(job.request["settings"])
    memory = config.memory_limit_mb and config.memory_limit_mb * 2**20
    assert job.upload is not None
    with _workers(config.scheduler) as workers:
        progress("reading", 0.0)
        with translated(), blobs.open(job.upload) as file:
            table = read_upload(file, job.request["form"], spec)
        with threadpool_limits(1 if table.n_rows <= MOST_ROWS_ON_ONE_THREAD else None):
            if job.kind == "cv":
                return Outcome(msgspec.to_builtins(cross_validate(table, spec, progress, memory, workers)))
            model = compared(train(table, spec, progress, memory, workers), task.serving)
    progress("saving", 0.98)
    with translated():
        return Outcome(msgspec.to_builtins(model.info), blobs.write(lambda file: artifact.dump(model, file)))


def _workers(scheduler: str | None) -> AbstractContextManager[Workers]:
    if not scheduler:
        return nullcontext(THIS_PROCESS)
    try:
        # Imported here: Dask is an extra, and its threads must start after the fork.
        from ridgeserve.cluster import connected
    except ModuleNotFoundError as error:
        raise UnavailableError(
            "missing_extra", "`--scheduler` needs Dask. Run `pip install '.[dask]'` in ridgeserve's source folder."
        ) from error
    return connected(scheduler)

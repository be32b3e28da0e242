"""What a job's process does. It reads and writes blobs, and leaves the database to the worker."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import msgspec
from threadpoolctl import threadpool_limits

from ridgeserve.config import Config
from ridgeserve.errors import ConflictError, UnavailableError
from ridgeserve.model import artifact
from ridgeserve.notes import Note
from ridgeserve.numerics.parallel import THIS_PROCESS, Workers
from ridgeserve.operations.catalog import Decision, Kept, Lineage, compared, stored_info
from ridgeserve.operations.jobs.kept import joined_table, load_model, part_from_model
from ridgeserve.operations.jobs.promotion import check_against_serving, contest
from ridgeserve.operations.jobs.reading import reading
from ridgeserve.operations.storage import open_blobs, translated
from ridgeserve.progress import Progress, within
from ridgeserve.resources import usable_memory
from ridgeserve.settings.spec import parse_spec
from ridgeserve.training import cross_validate, train
from ridgeserve_store import Blob, Corrupt, Job, Part

# On small matrices BLAS threads gain little, and on a busy machine they mostly wait for each other.
MOST_ROWS_ON_ONE_THREAD = 2_000
# Of a job's progress, for drawing the sample.
STREAM_SHARE = 0.1


class Task(NamedTuple):
    """`serving` is the version that a training job's model will be compared with, and `parent` the one it adds to."""

    job: Job
    config: Config
    serving: Kept | None = None
    parent: Kept | None = None
    notes: Sequence[Note] = ()


class Outcome(NamedTuple):
    """A version's training table is the parts `inherited` from its parent, and then its `own`."""

    info: dict[str, Any]
    artifact: Blob | None = None
    inherited: Sequence[Part] = ()
    own: Sequence[Part] = ()
    promotion: Decision | None = None


def execute(task: Task, progress: Progress) -> Outcome:
    job, config, serving = task.job, task.config, task.serving
    blobs, memory = open_blobs(config), config.memory_limit_mb and config.memory_limit_mb * 2**20
    assert job.upload is not None
    own = [Part(job.upload, {name: job.request[name] for name in ("form", "settings")})]
    inherited, parent, promotion = task.parent.parts if task.parent else [], None, None
    sha256, stream = job.upload.sha256, None
    with _workers(config.scheduler) as workers, translated(), ExitStack() as stack:
        progress("reading", 0.0)
        if task.parent is None:
            spec = parse_spec(job.request["settings"])
            read = reading(job, spec, blobs, memory or usable_memory(), workers, within(progress, 0, STREAM_SHARE))
            table, own, sha256, stream = stack.enter_context(read)
            progress = within(progress, STREAM_SHARE, 1) if stream else progress
        else:
            with _parent_at_hand(task.parent):
                parent = load_model(blobs, task.parent)
                own[:0] = [] if inherited else [part_from_model(blobs, parent, task.parent.version)]
                table, spec = joined_table(blobs, parent, [*inherited, *own])
        with threadpool_limits(1 if table.n_rows <= MOST_ROWS_ON_ONE_THREAD else None):
            if job.kind == "cv":
                report = cross_validate(table, spec, progress, memory, workers)
                report.notes += [stream.sampled_note()] if stream else []
                return Outcome(msgspec.to_builtins(report))
            fit = partial(train, spec=spec, memory=memory, workers=workers, parent=parent)
            share = 0.5 if job.request.get("promote") and serving else 1.0
            model = compared(fit(table, progress=within(progress, 0, share), stream=stream), serving)
            model.info.notes += task.notes
            if serving and own and [part.blob.sha256 for part in serving.parts] != [part.blob.sha256 for part in own]:
                check_against_serving(blobs, serving, table, model)
            if job.request.get("promote"):
                trial = partial(fit, progress=within(progress, share, 0.98))
                promotion = contest(blobs, serving, stream.sample.renumbered() if stream else table, spec, model, trial)
        progress("saving", 0.98)
        lineage = Lineage.new(sha256, task.parent and task.parent.version, job.request.get("tags") or [])
        blob = blobs.write(lambda file: artifact.dump(model, file))
    return Outcome(stored_info(model, lineage), blob, inherited, own, promotion)


@contextmanager
def _parent_at_hand(parent: Kept) -> Iterator[None]:
    try:
        yield
    except Corrupt as error:
        if error.code != "blob_missing":
            raise
        raise ConflictError(
            "parent_deleted",
            f"The files of version {parent.version} are gone. If it was deleted, append to another; if not, run "
            "`ridgeserve verify`.",
        ) from None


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

"""The ONNX export in onnxruntime against the model itself: agreement, CPU time and memory, on one thread."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import onnxruntime
import psutil
from threadpoolctl import threadpool_limits

from ridgeserve.answers.predict import predict
from ridgeserve.model.onnx_export import export_onnx
from ridgeserve.settings.spec import parse_spec
from ridgeserve.tables import from_matrix
from ridgeserve.training import train

TRAINING_ROWS, COLUMNS, BATCHES = 2_000, 10, (1_000, 50_000)


def run(graph: bytes, rows: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The predictions, the seconds, and the most MB that the process held beyond its size before the session."""
    before, options = psutil.Process().memory_info().rss, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, start = onnxruntime.InferenceSession(graph, options), time.process_time()
    (found,) = session.run(None, {f"x{index}": column.copy() for index, column in enumerate(rows.T)})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return found, time.process_time() - start, (peak - before) / 2**20


def main() -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(TRAINING_ROWS + max(BATCHES), COLUMNS))
    y = np.sin(x[:, :4]).sum(axis=1) + 2 * ((x[:, 4] > 0) & (x[:, 5] < x[:, 6])) + 0.3 * random.normal(size=len(x))
    table = from_matrix(x[:TRAINING_ROWS]).with_column("y", y[:TRAINING_ROWS])
    model = train(table, parse_spec({"target": "y", "effort": "fast"}))
    graph = export_onnx(model)
    print(f"terms {[term['name'] for term in model.info.terms]}, {len(graph) / 2**20:.1f} MB")
    for count in BATCHES:
        rows, start = x[-count:], time.process_time()
        expected = predict(model, from_matrix(rows)).predictions
        own = time.process_time() - start
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            found, seconds, megabytes = pool.submit(run, graph, rows).result()
        difference = np.abs(found - expected).max() / y.std()
        print(f"{count:,} rows: {difference:.0e} of the spread apart, {seconds / own:.1f} times the CPU time", end="")
        print(f" ({seconds / count * 1e6:.0f} µs a row), {megabytes:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

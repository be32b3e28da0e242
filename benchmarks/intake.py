"""Files as their publishers saved them train with only the target named, and no row goes astray."""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

from ridgeserve.answers.predict import predict
from ridgeserve.settings.spec import Spec
from ridgeserve.tables import read_file
from ridgeserve.training import train
from ridgeserve.training.dataset import Dataset


class Published(NamedTuple):
    path: str
    target: str
    rows: int


FILES = (
    Published("raw/winequality-red.csv", "quality", 1599),
    Published("raw/auto-mpg.data", "x0", 398),
    Published("raw/abalone.data", "x8", 4177),
    Published("raw/airfoil_self_noise.dat", "x5", 1503),
    Published("raw/ENB2012_data.xlsx", "Y1", 768),
    Published("raw/SeoulBikeData.csv", "Rented Bike Count", 8760),
    Published("raw/students_dropout.csv", "Target", 4424),
    Published("raw/Advertising.csv", "Sales", 200),
    Published("raw/exercise.csv", "pulse", 90),
    Published("raw/AirQualityUCI.csv", "C6H6(GT)", 9357),
    Published("raw/beijing_pm25_first5000.csv", "pm2.5", 4999),
    Published("Concrete_Data_scrubbed.xls", "Concrete compressive strength(MPa, megapascals)", 1030),
)


def check(folder: Path, file: Published, *, encode_only: bool) -> bool:
    """Prints a line of the table, and says whether every row is accounted for."""
    started = time.perf_counter()
    data, spec = (folder / file.path).read_bytes(), Spec(target=file.target, effort="fast")
    table = read_file(data, spec, known=[file.target])
    if encode_only:
        dataset = Dataset(table, spec)
        view = dataset.view("auto")
        rows, encoder, notes = len(dataset), view.encoder, dataset.notes + view.notes
        answered = len(encoder.encode(read_file(data, known=encoder.names)).matrix)
    else:
        model = train(table, spec)
        rows, encoder, notes = model.info.rows, model.encoder, model.info.notes
        answered = len(predict(model, read_file(data, known=encoder.names)).predictions)
    dropped = sum(len(note.rows or ()) for note in notes if note.code == "rows_dropped")
    agrees = rows + dropped == answered == file.rows
    print(
        f"{Path(file.path).name:28}{rows:6}{dropped:8}{answered:10}{file.rows:10}{'yes' if agrees else 'NO':>6}"
        f"{len(encoder.names):9}{time.perf_counter() - started:8.1f}  {' '.join(sorted({n.code for n in notes}))}",
        flush=True,
    )
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds raw/ and the xls")
    parser.add_argument("--encode-only", action="store_true", help="stop once the rows are encoded")
    arguments = parser.parse_args()
    print(f"{'file':28}  rows dropped predicted published agree features seconds  notes")
    agreed = [check(arguments.folder, file, encode_only=arguments.encode_only) for file in FILES]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()

import csv
import json
import re
import tracemalloc

import pytest
from click.testing import CliRunner

from ridgeserve.cli import main
from tests.cli.running import LINE, QUICK, fails, invoke, succeeds
from tests.services import PENGUINS, ok


def test_training_and_using_a_model_at_a_url(served, name):
    url = {"RIDGESERVE_URL": served.url}
    trained = invoke("train", name, PENGUINS, *QUICK, "--shuffle", "false", **url)
    assert re.search(rf"model +{name}@1\n.*shuffle=false.*RMSE 2\d\d", trained.stdout, re.DOTALL)
    assert "Note: Dropped 2 of 344 rows" in trained.stderr

    rows = "".join(PENGUINS.read_text().splitlines(keepends=True)[:3])
    expected = ok(served.http.post(f"/models/{name}/predict?interval=0.9", content=rows))
    assert json.loads(succeeds("predict", name, "-", "--interval", 0.9, "--json", stdin=rows, **url)) == expected
    table = csv.DictReader(succeeds("predict", name, "-", "--keep", "sex", stdin=rows, **url).splitlines())
    assert [(row["sex"], float(row["prediction"])) for row in table] == list(
        zip(["male", "female"], expected["predictions"], strict=True)
    )
    assert re.search(r"^rmse +2\d\d", succeeds("evaluate", name, PENGUINS, **url), re.MULTILINE)
    assert succeeds("explain", name, "-", "--top", 2, stdin=rows, **url).count("island=") == 4
    assert "predicted worst" in succeeds("diagnostics", name, **url)
    job = re.search(rf"(\w+) +train +{name}@1 +succeeded", succeeds("jobs", **url))[1]
    assert json.loads(succeeds("jobs", job, "--json", **url))["result"]["name"] == name
    assert "succeeded" in fails("jobs", job, "--cancel", **url)


def test_the_catalogue(where, name, tmp_path):
    succeeds("import", name, "-", *where, stdin=LINE)
    succeeds("export", name, "-o", tmp_path / "model.json", *where)
    assert f"{name}@2" in succeeds("import", name, tmp_path / "model.json", *where)
    assert succeeds("promote", name, 1, *where) == f"{name}@prod is now version 1.\n"
    assert re.search(rf"{name} +1 +2 +prod", succeeds("models", *where))
    assert len(succeeds("models", name, "--versions", *where).splitlines()) == 3
    assert "force" in fails("delete", f"{name}@1", *where)
    succeeds("delete", name, "--alias", "prod", *where)
    assert json.loads(succeeds("delete", name, "--json", *where))["deleted"] == [1, 2]
    assert name in fails("models", name, *where)


def test_local_commands_need_no_key(tmp_path):
    home = ("--home", tmp_path)
    succeeds("keys", "create", "--role", "predict", *home)
    succeeds("import", "line", "-", *home, stdin=LINE)
    assert succeeds("predict", "line", "-", *home, stdin="x\n1\n").splitlines()[1] == "2.0,"


def test_a_failure_leaves_the_old_output(where, name, tmp_path):
    succeeds("import", name, "-", *where, stdin=LINE)
    (folder := tmp_path / "out").mkdir()
    (old := folder / "scores.csv").write_text("old")
    assert "row 2" in fails("predict", name, "-", "-o", old, *where, stdin="x\n1\noops\n")
    assert [file.read_text() for file in folder.iterdir()] == ["old"]
    old.write_text("x\n1\n")
    succeeds("predict", name, old, "-o", old, *where)
    assert old.read_text().split() == ["prediction,note", "2.0,"]


def test_neither_the_file_nor_the_reply_is_held_in_memory(served, name, tmp_path):
    succeeds("import", name, "-", "--url", served.url, stdin=LINE)
    (rows := tmp_path / "rows.csv").write_text("x,text\n" + f"1,{'a' * 2000}\n" * 8_000)
    tracemalloc.start()
    try:
        succeeds("predict", name, rows, "--keep", "text", "-o", tmp_path / "out.csv", "--url", served.url)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (tmp_path / "out.csv").stat().st_size > rows.stat().st_size > 2 * peak


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("train", "m", "absent.csv"), "absent.csv"),
        (("train", "m", "."), "directory"),
        (("train", "m", "-"), "no data"),
        (("train", "m"), "FILE"),
        (("train", "a/b", PENGUINS), "cannot be a name"),
        (("train", "m", PENGUINS, "--alpha", "1"), "called `lambda`"),
        (("train", "m", PENGUINS, "--lamda", "1"), "--lambda"),
        (("train", "m", PENGUINS, "--lambda", "-1"), "`lambda` cannot be"),
        (("predict", "nobody", PENGUINS), "nobody"),
        (("predict", "nobody", PENGUINS, "-o", "no/such/folder.csv"), "Cannot write"),
        (("cv", PENGUINS, "--plot", "curve.doc"), ".png"),
        (("cv", PENGUINS, "--plot", "no/such/curve.png"), "Cannot write"),
        (("jobs", "nothing"), "nothing"),
        (("import", "m", PENGUINS), "JSON"),
    ],
)
def test_a_mistake_gets_one_line(where, words, said):
    assert said in fails(*words, *where)


def test_mistakes_in_choosing_the_store(served, tmp_path):
    (tmp_path / "file").touch()
    assert "--url" in fails("--url", served.url, "models")
    assert "one of them" in fails("models", "--home", tmp_path, "--url", served.url)
    assert "needs --url" in fails("models", "--home", tmp_path, "--key", "k")
    assert "URL" in fails("models", "--url", "ftp://127.0.0.1")
    assert str(tmp_path / "file") in fails("models", "--home", tmp_path / "file")
    assert "no models yet" in succeeds("models", "--home", tmp_path / "new", RIDGESERVE_URL=served.url)
    assert "'mass'" in fails("train", "m", PENGUINS, "--target", "mass", "--url", served.url)


def test_a_columns_name_cannot_command_the_terminal(tmp_path):
    shown = succeeds("import", "m", "-", "--home", tmp_path, stdin=LINE.replace('"x"', r'"\u001b[2J[red]x"'))
    assert r"\u001b[2J[red]x" in shown


def test_help_survives_a_terminal_without_greek():
    result = CliRunner(charset="latin-1").invoke(main, ["train", "--help"])
    assert r"penalty \u03bb" in result.stdout

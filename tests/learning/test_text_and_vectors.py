"""Text, vectors and precomputed kernels, from a table to its answers."""

import io
import json
import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from ridgeserve import KernelClassifier, KernelRegressor
from ridgeserve.answers.explain import explain
from ridgeserve.answers.predict import predict
from ridgeserve.errors import UnusableError
from ridgeserve.model.export import export_model, import_model
from ridgeserve.settings.spec import ExplainOptions, parse_spec
from ridgeserve.tables import from_matrix, from_records, read_file
from ridgeserve.training import train

LANGUAGES = {
    "english": (" ", ["the", "dress", "was", "really", "fit", "and", "colour", "size", "it"], "lovely", "awful"),
    "hindi": (" ", ["यह", "कपड़ा", "था", "बहुत", "और", "रंग", "माप", "है", "मेरा"], "अच्छा", "ख़राब"),
    "chinese": ("", ["这件", "衣服", "真的", "非常", "颜色", "尺码", "而且", "我的", "质量"], "漂亮", "糟糕"),
}


def fit(frame, **settings):
    spec = parse_spec({"target": "y", "effort": "fast", **settings})
    return train(read_file(frame.to_csv(index=False).encode(), spec), spec)


def table(frame):
    return read_file(frame.to_csv(index=False).encode())


def codes(answer):
    return [note.code for note in answer.notes]


def reviews(language, rows=400):
    (space, filler, *verdicts), random = LANGUAGES[language], np.random.default_rng(0)
    liked = random.integers(2, size=rows)
    texts = [space.join(random.permutation([*random.choice(filler, 6), verdicts[1 - own]])) for own in liked]
    keys = [str(uuid.UUID(bytes=random.bytes(16))) for _ in texts]
    return pd.DataFrame(
        {"order": keys, "review": texts, "age": random.normal(size=rows), "y": np.where(liked, "yes", "no")}
    )


@pytest.fixture(scope="module")
def reviewed():
    return fit(reviews("english")[:200])


@pytest.mark.parametrize("language", LANGUAGES)
def test_text_is_learnt_in_any_language_and_identifiers_stay_out(language):
    frame = reviews(language)
    model = fit(frame[:200], kernel="linear")
    assert [(column.name, column.type) for column in model.info.columns] == [("review", "text"), ("age", "number")]
    assert np.mean(predict(model, table(frame[200:])).predictions == frame.y[200:]) > 0.97


def test_one_row_a_file_and_an_imported_model_give_the_same_answer(reviewed):
    frame = reviews("english")[200:205]
    expected = predict(reviewed, table(frame)).scores
    document = json.loads(export_model(reviewed))
    assert document["format"] == 2
    for model in (reviewed, import_model(document)):
        assert predict(model, from_records(frame.to_dict("records"))).scores == pytest.approx(expected)


def test_an_absent_text_counts_as_empty_unless_it_was_asked_for(reviewed):
    empty = predict(reviewed, from_records([{"age": 1, "review": ""}]))
    for rows in (from_records([{"age": 1}]), from_matrix([[1]])):
        absent = predict(reviewed, rows)
        assert absent.scores == pytest.approx(empty.scores)
        assert "text_absent" in codes(absent)
    with pytest.raises(UnusableError, match="lacks 1 column"):
        predict(fit(reviews("english")[:50], text="review", kernel="linear"), from_records([{"age": 1}]))
    with pytest.raises(UnusableError, match="single value"):
        predict(reviewed, from_records([{"age": 1, "review": {"a": 1}}]))


def test_an_explanation_names_the_words_that_counted(reviewed):
    rows = from_records([{"age": 0, "review": "The size was AWFUL, really"}])
    (each,) = explain(reviewed, rows, ExplainOptions(output="yes")).explanations
    (word, effect), *_ = each.words["review"].items()
    assert (word, effect < 0) == ("awful", True)
    assert all(point.values["review"] for point in each.points)


def test_text_that_tells_nothing_is_left_out():
    model = fit(reviews("english")[:200].assign(y=lambda own: own.age * 2), kernel="linear")
    assert model.info.features == ["age"]
    assert "text_column" in codes(model.info)


def test_an_unseen_level_is_judged_by_its_words():
    ranks, fields = {"junior": 0, "senior": 5, "chief": 12}, [f"unit{index}" for index in range(20)]
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"rank": random.choice([*ranks], 400), "field": random.choice(fields, 400)})
    frame = pd.DataFrame(
        {"title": frame["rank"] + " " + frame.field, "y": frame["rank"].map(ranks) + random.normal(size=400)}
    )
    model = fit(frame)
    answer = predict(model, from_records([{"title": "Chief of bees"}, {"title": "junior beekeeper"}]))
    assert model.info.columns[0].type == "category"
    assert answer.predictions[0] > 9 > 3 > answer.predictions[1]
    assert "unseen_category" in codes(answer)


def embeddings(rows=400, width=40):
    random = np.random.default_rng(0)
    topics, size = random.normal(size=(rows, 3)), random.normal(size=rows)
    vectors = (topics @ random.normal(size=(3, width)) + 0.1 * random.normal(size=(rows, width))) * random.uniform(
        1, 9, (rows, 1)
    )
    return pd.DataFrame(
        {"vector": vectors.tolist(), "size": size, "y": 3 * topics[:, 0] / np.linalg.norm(topics, axis=1) + size}
    )


@pytest.mark.parametrize("columns", [["vector", "size", "y"], ["vector", "y"]], ids=["with a number", "alone"])
def test_an_embedding_is_one_block_by_its_direction(columns):
    frame = embeddings()
    frame = frame.assign(y=frame.y - frame["size"] * ("size" not in columns))[columns]
    model = fit(frame[:250])
    assert (model.info.columns[0].type, model.info.columns[0].length) == ("vector", 40)
    assert len(set(model.expansion.kernel.terms[0].scales[:40].round(9))) == 1
    parquet = io.BytesIO()
    frame[250:].to_parquet(parquet, index=False)
    for rows in (table(frame[250:]), from_records(frame[250:].to_dict("records")), read_file(parquet.getvalue())):
        assert np.std(predict(model, rows).predictions - frame.y[250:]) < 0.3
    if "size" in columns:
        assert "vector_absent" in codes(predict(model, from_records([{"size": 0}])))
    with pytest.raises(UnusableError, match=r"'vector'.*row 1.*not a list of 40 numbers"):
        predict(model, from_records([{"vector": [1, 2], "size": 0}]))


def test_a_data_frame_of_arrays_is_read_as_vectors():
    frame = embeddings(60)
    X = frame[["vector"]].map(np.array)
    assert KernelRegressor(kernel="cosine").fit(X, frame.y - frame["size"]).score(X, frame.y - frame["size"]) > 0.9


def test_fingerprints_under_the_tanimoto_kernel_match_the_jaccard_index():
    bits = np.random.default_rng(0).random((60, 32)) < 0.3
    frame = pd.DataFrame({"print": ["".join(np.where(row, "1", "0")) for row in bits], "y": bits[:, :5].sum(axis=1)})
    model = fit(frame[:40], kernel="tanimoto", intercept=False, **{"lambda": 0.1})
    jaccard = (bits[:, None] & bits[:40]).sum(axis=2) / (bits[:, None] | bits[:40]).sum(axis=2)
    expected = KernelRidge(alpha=0.1, kernel="precomputed").fit(jaccard[:40], frame.y[:40]).predict(jaccard[40:])
    assert predict(model, table(frame[40:])).predictions == pytest.approx(expected)


@pytest.fixture
def matrix():
    X = np.random.default_rng(0).normal(size=(60, 3))
    X[7] = X[3]
    return rbf_kernel(X), np.sin(X[:, 0])


def test_a_precomputed_kernel_matches_scikit_learn(matrix):
    K, y = matrix
    ours, theirs = (
        KernelRegressor(kernel="precomputed", penalty=0.1, intercept=False),
        KernelRidge(alpha=0.1, kernel="precomputed"),
    )
    assert cross_val_predict(ours, K, y, cv=3) == pytest.approx(cross_val_predict(theirs, K, y, cv=3))
    weights = np.arange(60) % 3
    assert ours.fit(K, y, weights).predict(K[:9]) == pytest.approx(theirs.fit(K, y, weights).predict(K[:9]))
    assert predict(import_model(json.loads(ours.export())), from_matrix(K[:9])).predictions == pytest.approx(
        ours.predict(K[:9])
    )
    svm = KernelClassifier(method="svm", kernel="precomputed", penalty=1).fit(K, y > 0).decision_function(K)
    assert svm == pytest.approx(SVC(kernel="precomputed", tol=1e-8).fit(K, y > 0).decision_function(K), abs=1e-4)


@pytest.mark.parametrize(
    ("spoil", "words"), [(lambda K: K[:, :9], "square"), (lambda K: 1 - K, "distances"), (np.triu, "symmetric")]
)
def test_a_matrix_that_is_no_kernel_is_refused(matrix, spoil, words):
    with pytest.raises(ValueError, match=words):
        KernelRegressor(kernel="precomputed").fit(spoil(matrix[0]), matrix[1])


@pytest.mark.parametrize("gap", ["NA", "?", "[]", []], ids=str)
def test_vectors_are_found_after_a_first_cell_that_is_a_gap(gap):
    frame = embeddings(40)
    frame["vector"] = [gap, *frame.vector[1:]]
    spec = parse_spec({"target": "y", "kernel": "linear"})
    (column, _) = train(from_records(frame[["vector", "size", "y"]].to_dict("records")), spec).info.columns
    assert (column.type, column.length) == ("vector", 40)


@pytest.mark.parametrize(("usual", "odd"), [("[{0}, 7]", "[3]"), ("{0:016b}", "2" * 16)], ids=["tags", "digits"])
def test_short_cells_that_only_mostly_look_like_vectors_do_not_stop_training(usual, odd):
    cells = [odd if row == 5 else usual.format(row) for row in range(40)]
    model = fit(pd.DataFrame({"code": cells, "x": np.sqrt(np.arange(40)), "y": np.arange(40.0)}), kernel="linear")
    assert "vector" not in [column.type for column in model.info.columns]

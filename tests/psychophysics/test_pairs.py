import tarfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats
from sklearn.metrics import roc_auc_score

import facesim
from facesim.cli import main
from facesim.io.srgb import linear_from_srgb
from facesim.psychophysics import Layout, pairs
from facesim.psychophysics.items import Items

SMALL = "camera.size=24", "camera.samples=1", "task.distractors=3"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Twelve pairs of random pictures, in which the second of a same pair is a noisy copy."""
    folder, random, rows = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0), []
    for pair in range(12):
        first, other = random.uniform(0, 255, (2, 24, 24))
        for side, values in (("a", first), ("b", other if pair % 2 else (first + other) / 2)):
            Image.fromarray(values.astype(np.uint8)).save(folder / f"{pair}{side}.png")
        rows.append((f"{pair}a.png", f"{pair}b.png", "different" if pair % 2 else "same"))
    pd.DataFrame(rows, columns=["file_1", "file_2", "truth"]).to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


def test_the_command_gives_the_correlation_of_the_whole_pictures(table, tmp_path):
    assert main(["pairs", str(table), *SMALL, "models=[correlation]", f"out={tmp_path}"]) == 0
    found = pd.read_csv(tmp_path / "pairs.csv")
    assert list(found) == ["file_1", "file_2", "model", "similarity"]
    for first, second, _, similarity in found.itertuples(index=False):
        both = (np.array(Image.open(table.parent / name)).ravel() / 255 for name in (first, second))
        r = np.corrcoef(*map(linear_from_srgb, both))[0, 1]
        assert similarity == pytest.approx(2 * r - 2, abs=1e-4)
    assert pd.read_csv(tmp_path / "agreement.csv").auc.tolist() == [1]


def test_a_pair_does_not_depend_on_the_other_rows(table):
    keys = *SMALL, "models=[eigenfaces,gabor_jets,elastic_patches,alignment]", "camera.noise=0.01"
    keys = *keys, "normalizer=histogram_matching", "camera.width=132"
    Image.new("RGB", (90, 30), "red").save(table.parent / "wide.png")
    few = pd.DataFrame({"file_1": ["wide.png", "4a.png"], "file_2": ["0b.png", "4b.png"]})
    alone, among = pairs(few, *keys, images=table.parent), pairs(table, *keys)
    both = alone.pairs.merge(among.pairs, on=["file_1", "file_2", "model"])
    assert both.similarity_x.tolist() == both.similarity_y.tolist()
    assert len(both) == 3
    assert "needs the true 3D shapes" in alone.failures["alignment"]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("file_2", "gone.png", "row 3: there is no picture"),
        ("file_2", "", "row 3: file_2 is empty"),
        ("truth", "maybe", "row 3: truth is 'maybe'"),
        ("truth", "same", "row 15: an earlier row gives this pair the other truth"),
        ("response", "z", "row 3: response is 'z'.*--key z=same"),
    ],
)
def test_a_bad_row_is_named(table, tmp_path, column, value, message):
    rows = pd.concat([pd.read_csv(table)] * 2, ignore_index=True).assign(response="same")
    rows.loc[1, column] = value
    rows.to_csv(tmp_path / "bad.csv", index=False)
    with pytest.raises(facesim.InputError, match=message):
        pairs(tmp_path / "bad.csv", *SMALL, images=table.parent)


def people(seed, follows, count=30, size=80):
    """Items whose P("same") follows a similarity by this much, and the similarity."""
    random, same = np.random.default_rng(seed), np.arange(size) % 2
    similarity, other = random.normal(size=(2, size))
    chance = stats.norm.cdf(follows * similarity + np.sqrt(1 - follows**2) * other)
    return Items((random.random((count, size)) < chance) * 1.0, same * 1.0), similarity


def test_the_item_analysis_matches_scipy():
    items, similarity = people(0, 0.8)
    row, mean, same = items.agreement(similarity), items.answers.mean(0), items.same == 1
    assert row["auc"] == pytest.approx(roc_auc_score(same, similarity))
    for name, chosen in (("r", same | ~same), ("r_same", same), ("r_different", ~same)):
        expected = stats.pearsonr(similarity[chosen], mean[chosen])
        assert row[name] == pytest.approx(expected.statistic)
        ends = row[f"{name}_low"], row[f"{name}_high"]
        assert ends == pytest.approx(tuple(expected.confidence_interval()), abs=0.08)
    error = (mean * (1 - mean)).mean() / 29
    assert row["reliability"] == pytest.approx(1 - error / mean.var(ddof=1), abs=0.01)


def test_a_pair_with_no_similarity_counts_in_neither_auc_nor_r():
    items, similarity = people(0, 0.8)
    kept = np.arange(len(similarity)) % 7 > 0
    row = items.agreement(np.where(kept, similarity, np.nan))
    assert row["auc"] == pytest.approx(roc_auc_score(items.same[kept], similarity[kept]))
    assert row["r"] == pytest.approx(stats.pearsonr(similarity[kept], items.p_same[kept])[0])


@pytest.mark.filterwarnings("ignore:invalid value")
def test_no_pair_is_dropped_unsaid_for_want_of_a_similarity(table, monkeypatch):
    def of_length_one(images):  # NaN for a black picture, and for a white one
        rows = images.reshape(len(images), -1)
        rows = rows - rows.mean(1, keepdims=True)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    monkeypatch.setattr("user_models.blank", of_length_one, raising=False)
    keys = *SMALL, "models=[correlation,embedding]", "models.embedding.function=user_models.blank"
    rows = pd.read_csv(table).replace("0b.png", "blank.png")
    Image.new("L", (24, 24), 0).save(table.parent / "blank.png")
    assert pairs(rows, *keys, images=table.parent).pairs.similarity.notna().sum() == 24
    Image.new("L", (24, 24), 255).save(table.parent / "blank.png")
    with pytest.raises(facesim.InputError, match=r"user_models\.blank gave a value that is NaN"):
        pairs(rows, *keys, images=table.parent)


def test_the_interval_allows_for_few_people():
    items, similarity = people(0, 0.9, count=400, size=2000)
    spread = (
        np.random.default_rng(0).random((6, 1)) < 0.5
    )  # half follow the model, and half oppose it
    answers = np.where(spread, items.answers[:6], 1 - items.answers[:6])
    mixed = Items(np.vstack([answers, items.answers[6:8]]), items.same).agreement(similarity)
    assert mixed["r_high"] - mixed["r_low"] > 0.4  # over the pairs alone it would be under 0.09


@pytest.mark.parametrize("yes", [0.17, 0.5, 0.9])
def test_coin_flips_of_any_bias_are_not_given_a_correlation(yes):
    answers = (np.random.default_rng(1).random((30, 400)) < yes) * 1.0
    row = Items(answers, np.arange(400) % 2.0).agreement(np.arange(400) % 2 + np.arange(400) / 400)
    assert abs(row["r"]) < 0.12
    assert row["doubt"] == row["doubt_same"] == "people show no reliable pattern"


@pytest.mark.slow
@pytest.mark.parametrize("follows", [0, 0.6])
def test_the_interval_covers_what_such_a_study_gives_on_average(follows):
    rows = pd.DataFrame(Items.agreement(*people(seed, follows)) for seed in range(200))
    typical = np.tanh(np.arctanh(rows.r).mean())
    assert 0.92 <= ((rows.r_low <= typical) & (typical <= rows.r_high)).mean() <= 0.995


@pytest.fixture(scope="module")
def matching(real_data, tmp_path_factory):
    with tarfile.open(real_data / "matching.tar.xz") as tar:
        tar.extractall(folder := tmp_path_factory.mktemp("data"), filter="data")
    return folder / "matching"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "correct", "reliability"), [("exp1", 65.6, 0.92), ("exp2", 61.8, 0.87)]
)
def test_real_people(matching, name, correct, reliability):
    result = pairs(matching / f"{name}.csv", "models=[correlation,gabor_jets]", "camera.size=64")
    assert result.percent_correct == pytest.approx(correct, abs=0.05)
    assert result.agreement.reliability[0] == pytest.approx(reliability, abs=0.01)
    assert len(result.figure().axes) == 2


@pytest.mark.slow
def test_a_real_psychopy_file(matching, tmp_path):
    (tmp_path / "images").mkdir()
    for number in (4, 5, 10, 18):  # its pictures were not published, so these stand in
        Image.open(matching / f"exp1/{number}_1.png").save(tmp_path / f"images/{number}n.tiff")
    keyboards = ["trial_resp.keys", *(f"resp_{block}.keys" for block in range(1, 5))]
    columns = {"file_1": "face_images_1", "file_2": "face_images_2", "response": keyboards}
    file = matching / "exports/psychopy2024_face_pairs.csv"
    layout = Layout(columns, {"z": "same", "m": "different"})
    result = pairs(file, *SMALL, layout=layout, images=tmp_path)
    assert "16 pairs of 4 pictures; 1 participants gave 270 answers and missed 0" in result.heading
    raw = pd.read_csv(file).dropna(subset="face_images_1")
    said = (raw[keyboards] == "['z']").any(axis=1).groupby([raw.face_images_1, raw.face_images_2])
    assert result.items.set_index(["file_1", "file_2"]).p_same.to_dict() == said.mean().to_dict()

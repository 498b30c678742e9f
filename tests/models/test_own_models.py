"""The user's own classifiers, functions, networks and classes."""

import pickle
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from user_models import write_onnx

import facesim
from facesim.errors import CannotTrain, InputError
from facesim.io.srgb import srgb_from_linear
from facesim.models.base import Training
from facesim.models.external.classifier import Classifier
from facesim.models.external.embedding import Embedding
from facesim.models.external.onnx_network import OnnxNetwork
from facesim.models.image.correlation import Correlation
from facesim.models.numerics.linear import standardized
from facesim.models.trial import try_model
from facesim.views.camera import CameraSettings

CAMERA = CameraSettings(size=12, aperture="none")
IMAGES = np.random.default_rng(0).random((17, 12, 12), np.float32)
PROBES = IMAGES[12:]
TINY = ("camera.size=24", "faces.count=3", "cache=false")


def training(faces=3, images=IMAGES[:12]):
    return Training(images, np.arange(12) % faces, CAMERA.mask, CAMERA)


@pytest.mark.parametrize("faces", [2, 3])
@pytest.mark.parametrize(
    "name", ["svm.LinearSVC", "naive_bayes.GaussianNB", "tree.ExtraTreeClassifier"]
)
def test_the_best_score_is_the_classifier_s_own_prediction(name, faces):
    fitted, again = (Classifier(f"sklearn.{name}").fit(training(faces)) for _ in range(2))
    expected = fitted.estimator.predict(standardized(PROBES, CAMERA.mask))
    assert np.array_equal(fitted.score(PROBES).argmax(1), expected)
    assert np.array_equal(fitted.score(PROBES), again.score(PROBES))


@pytest.mark.parametrize(
    ("estimator", "params", "cause"),
    [
        ("sklearn.svm.SVX", None, "cannot import"),
        ("sklearn.svm.SVR", None, "not a classifier"),
        ("sklearn.svm.SVC", {"c": 1}, "unexpected keyword"),
        ("sklearn.svm.SVC", {"C": -1}, "'C' parameter"),
        ("sklearn.svm.SVC", {"decision_function_shape": "ovo"}, "use ovr"),
    ],
)
def test_a_wrong_classifier_is_refused_at_once(estimator, params, cause):
    with pytest.raises(InputError, match=cause):
        Classifier(estimator, params)


def test_a_classifier_that_needs_more_images_cannot_be_trained():
    with pytest.raises(CannotTrain, match="n_neighbors"):
        Classifier("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 50}).fit(training())


def test_one_neighbour_by_config_alone_is_correlation():
    nearest = (
        "{base:sklearn,estimator:sklearn.neighbors.KNeighborsClassifier,params:{n_neighbors:1}}"
    )
    cube = facesim.run(*TINY, "models=[correlation,sklearn]", f"+models.nearest={nearest}")
    by_model = cube.predicted.sel
    assert (by_model(model="nearest") == by_model(model="correlation")).all()
    assert (by_model(model="nearest") != by_model(model="sklearn")).any()


def cosines(describe, images=IMAGES):
    rows = describe(images).reshape(len(images), -1)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows[12:] @ rows[:12].T).reshape(-1, 4, 3).max(1)


@pytest.mark.parametrize(
    ("keys", "describe"),
    [
        ({"params": {"power": 2}, "batch": 5}, np.square),
        ({"encoding": "srgb", "color": True}, srgb_from_linear),
        ({"encoding": "stretch"}, lambda x: x - x.min((1, 2), keepdims=True)),
        ({"size": 6}, lambda x: x.reshape(-1, 6, 2, 6, 2).mean((2, 4))),
    ],
)
def test_embeddings_are_matched_by_cosine(keys, describe):
    found = Embedding("user_models.flattened", **keys).fit(training()).score(PROBES)
    assert found == pytest.approx(cosines(describe), abs=1e-5)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x.reshape(len(x), 784), "(?s)ValueError.*set the model's size"),
        (lambda x: x.mean((1, 2)), r"gave shape \(2,\)"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x - x.mean(), "alone and in a batch"),
        (lambda x: np.tanh(x / x.max()), "alone and in a batch"),
        (lambda x: {"features": x}, "gave a dict; it must give one array.$"),
        (np.fft.fft2, "real numbers"),
    ],
)
def test_a_wrong_function_is_told_what_to_fix(function, cause, monkeypatch):
    monkeypatch.setattr("user_models.wrong", function, raising=False)
    with pytest.raises(InputError, match=cause):
        Embedding("user_models.wrong")


@pytest.mark.parametrize("function", [lambda x: x.astype(np.uint8), lambda x: x + 1000])
def test_an_embedding_in_which_every_face_would_tie_is_not_trained(function, monkeypatch):
    monkeypatch.setattr("user_models.wrong", function, raising=False)
    with pytest.raises(CannotTrain, match="every face would tie"):
        Embedding("user_models.wrong").fit(training())


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_black_probe_ties_where_the_function_divides_by_zero(monkeypatch):
    monkeypatch.setattr(
        "user_models.unit", lambda x: x / x.max((1, 2), keepdims=True), raising=False
    )
    assert not Embedding("user_models.unit").fit(training()).score(0 * PROBES).any()


def test_a_model_may_have_a_setting_called_memory(monkeypatch):
    @dataclass
    class Forgetful:
        memory: float = 0.5

        def fit(self, training):
            return Correlation().fit(training)

    monkeypatch.setattr("user_models.Forgetful", Forgetful, raising=False)
    cube = facesim.run(*TINY, "models=[correlation]", "+models.own._target_=user_models.Forgetful")
    assert cube["correct"].sel(model="own").any()


def test_a_classifier_that_fails_on_a_probe_says_so():
    fitted = Classifier("sklearn.neighbors.RadiusNeighborsClassifier").fit(training())
    with pytest.raises(InputError, match=r"failed on a probe.*No neighbors"):
        fitted.score(PROBES)


def test_signed_pixels_are_not_clipped_for_a_display():
    with pytest.raises(CannotTrain, match="encoding=stretch"):
        Embedding("user_models.flattened", encoding="srgb").fit(training(images=IMAGES[:12] - 0.5))


@pytest.fixture
def network(tmp_path):
    pytest.importorskip("onnxruntime")
    return lambda *args, **keys: str(write_onnx(tmp_path / "réseau (1).onnx", *args, **keys))


@pytest.mark.parametrize("shape", [["n", 3, 12, 12], [1, 12, 12, 3], [5, 3, "h", "w"]])
def test_a_network_gets_imagenet_pixels_in_its_own_layout(network, shape):
    colored = np.random.default_rng(1).random((17, 12, 12, 3), np.float32)
    model = pickle.loads(pickle.dumps(OnnxNetwork(network(shape), size=12)))
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    expected = cosines(lambda x: (srgb_from_linear(x) - mean) / std, colored)
    assert model.sees_color
    found = model.fit(training(images=colored[:12])).score(colored[12:])
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_network_of_one_channel_gets_luminance(network):
    model = OnnxNetwork(network(["n", 1, 12, 12], ("a", "b")), "b", "linear", mean=0.5)
    assert not model.sees_color
    assert model.fit(training()).score(PROBES) == pytest.approx(
        cosines(lambda x: x - 0.5), abs=1e-5
    )


def test_a_wrong_network_is_told_what_to_fix(network, tmp_path):
    (tmp_path / "text.onnx").write_text("version https://git-lfs")
    for path, keys, cause in [
        (lambda: str(tmp_path / "none.onnx"), {}, "does not exist"),
        (lambda: str(tmp_path / "text.onnx"), {}, "cannot be read as ONNX"),
        (lambda: network(["n", 784]), {}, "one batch of float images"),
        (lambda: network(["n", 3, 8, 8], ("a", "b")), {}, "several outputs.*a, b"),
        (lambda: network(["n", 3, 8, 8]), {"output": "feature"}, "Did you mean features"),
        (lambda: network(["n", 3, 8, 8]), {"size": 9}, "size cannot be 9"),
    ]:
        with pytest.raises(InputError, match=cause):
            OnnxNetwork(path(), **keys)


def scoring(score):
    return SimpleNamespace(fit=lambda training: SimpleNamespace(score=score))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (SimpleNamespace(), "method fit"),
        (SimpleNamespace(fit=print, knows="noise"), "tuple"),
        (SimpleNamespace(fit=print, knows=("training_light",)), "Did you mean training_lights"),
        (SimpleNamespace(fit=lambda training: None), "method score"),
        (SimpleNamespace(fit=lambda training: training.pixels), "AttributeError"),
        (scoring(lambda x: x[:, 8, :3].T), r"here \(4, 3\)"),
        (scoring(lambda x: x[:, 8, 4:7] - x[:, 8, 4:7].mean(0)), "alone and in a batch"),
    ],
)
def test_a_wrong_model_is_told_what_to_fix(model, cause):
    try_model(Correlation())
    with pytest.raises(InputError, match=cause):
        try_model(model)


@pytest.mark.heavy
def test_a_pretrained_network_gives_what_pytorch_gives(tmp_path, monkeypatch):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    net = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
    example, path = (torch.zeros(1, 3, 112, 112),), tmp_path / "dinov2.onnx"
    torch.onnx.export(net, example, path, output_names=["tokens", "pooled"], dynamo=False)
    mean, std = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

    @torch.no_grad()
    def embed(images):
        return net(torch.from_numpy((images - mean) / std).permute(0, 3, 1, 2)).pooler_output

    monkeypatch.setattr("user_models.dinov2", embed, raising=False)
    cube = facesim.run(
        "faces.count=5",
        "camera.size=112",
        "camera.color=true",
        "lights=sphere",
        "lights.count=10",
        "lights.cap=45",
        "models=[onnx]",
        f"models.onnx.path={path}",
        "models.onnx.output=pooled",
        "+models.torch={base:embedding,function:user_models.dinov2,color:true,encoding:srgb}",
    )
    assert np.allclose(cube.score.sel(model="onnx"), cube.score.sel(model="torch"), atol=1e-4)
    assert cube.correct.where(~cube.trained).mean() > 0.6

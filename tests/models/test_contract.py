"""What every packaged model promises. A new file in conf/models is covered without an edit here."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from user_models import write_onnx, write_timm

from facesim.config.compose import options
from facesim.jobs.settings import settings_from
from facesim.models.base import Representation, Training
from facesim.models.gallery import as_compared
from facesim.models.knowledge import KNOWLEDGE, Provenance

FACES = 6
TRAINED = [[0, 0], [25, 0], [-25, 5], [0, 25], [5, -25], [20, 20]]
PROBED = [[10, 5], [-15, -10], [15, -15], [-10, 20]]
SCENE = ("camera.size=24", "camera.noise=0.002", f"faces.count={FACES}", "cache=false",
         "lights=list", f"lights.directions={TRAINED + PROBED}")  # fmt: skip
# Keys that a model requires, or that make it quick.
KEYS = {
    "class_prior": ["heads=4"],
    "embedding": ["function=user_models.flattened"],
    "inverse_graphics": ["images=1"],
    "network": ["name={network}", "layer=layer1"],
    "onnx": ["path={network}"],
}
NEEDS_TORCH = {"network": pytest.param("network", marks=pytest.mark.networks)}


@dataclass
class Lab:
    images: object
    pixels: np.ndarray  # (face, view, H, W)

    def training(self, model, order=range(FACES)):
        labels, views = np.indices((FACES, len(TRAINED))).reshape(2, -1)
        source = Provenance(self.images, np.array(order)[labels], views)
        given = {name: KNOWLEDGE[name](source) for name in getattr(model, "knows", ())}
        seen = self.pixels[source.faces, views]
        seen.flags.writeable = False
        return Training(seen, labels, self.images.mask, self.images.camera, 0, given)

    @property
    def probes(self):
        probes = np.concatenate(self.pixels[:, len(TRAINED) :])
        probes.flags.writeable = False
        return probes

    def accuracy(self, recognizer):
        truth = np.repeat(np.arange(FACES), len(PROBED))
        return (recognizer.score(self.probes).argmax(1) == truth).mean()


@pytest.fixture(scope="module")
def lab():
    images = settings_from(SCENE).image_set()
    return Lab(images, np.stack([images.images(face) for face in range(FACES)]))


@pytest.fixture(scope="module", params=[NEEDS_TORCH.get(n, n) for n in sorted(options()["models"])])
def model(request, tmp_path_factory):
    name, network = request.param, tmp_path_factory.mktemp("model") / "net.onnx"
    if name == "onnx":
        pytest.importorskip("onnxruntime")
        write_onnx(network, ["n", 3, 24, 24])
    elif name == "network":
        network = write_timm(network.parent)
    keys = [f"models.{name}.{key.format(network=network)}" for key in KEYS.get(name, [])]
    return settings_from([f"models=[{name}]", *keys]).models[name]


@pytest.fixture(scope="module")
def recognizer(model, lab):
    return model.fit(lab.training(model))


def assert_same(found, expected, tolerance=2e-3):
    """Equal but for rounding, measured against how much each probe's scores differ by face."""
    assert (np.abs(found - expected).max(1) <= tolerance * np.ptp(expected, axis=1)).all()


def test_it_recognises_faces_under_nearby_lights(recognizer, lab):
    assert recognizer.score(lab.probes).shape == (len(lab.probes), FACES)
    assert lab.accuracy(recognizer) >= 0.5


def test_shuffling_the_probes_changes_nothing(recognizer, lab):
    order = np.random.default_rng(0).permutation(len(lab.probes))
    assert_same(recognizer.score(lab.probes[order]), recognizer.score(lab.probes)[order])


def test_scores_do_not_depend_on_the_other_probes(recognizer, lab):
    expected = recognizer.score(lab.probes)[:3]
    assert_same(np.concatenate([recognizer.score(x[None]) for x in lab.probes[:3]]), expected)
    strangers = np.concatenate([lab.probes[:3], 0 * lab.probes[:1], 1.5 * lab.probes[-2:]])
    assert_same(recognizer.score(strangers)[:3], expected)


def test_renaming_the_faces_changes_nothing(model, recognizer, lab):
    order = [3, 5, 0, 4, 1, 2]
    renamed = model.fit(lab.training(model, order))
    assert_same(renamed.score(lab.probes), recognizer.score(lab.probes)[:, order], 1e-2)


def test_shuffled_labels_give_chance(model, lab):
    training, random, accuracy = lab.training(model), np.random.default_rng(0), []
    for _ in range(3):
        # Within each light, so that every label still has one image under each.
        labels = random.permuted(training.labels.reshape(FACES, -1), axis=0).ravel()
        accuracy.append(lab.accuracy(model.fit(replace(training, labels=labels))))
    if "true_heads" in getattr(model, "knows", ()):
        assert min(accuracy) == 1
    else:
        assert np.mean(accuracy) == pytest.approx(1 / FACES, abs=0.15)


@pytest.mark.filterwarnings("error")
def test_black_and_blank_probes_give_finite_scores(recognizer, lab):
    blank = np.float32([0, 1])[:, None, None] * lab.images.mask
    assert np.isfinite(recognizer.score(blank)).all()


def test_what_it_has_learnt_comes_as_pictures(recognizer, lab):
    pictures = recognizer.learnt(FACES - 1) if hasattr(recognizer, "learnt") else {}
    assert all(picture.shape[:2] == lab.images.mask.shape for picture in pictures.values())
    assert all(np.isfinite(picture).any() for picture in pictures.values())


def test_the_nearest_features_are_those_of_the_best_face(model, recognizer, lab):
    if not isinstance(recognizer, Representation):
        pytest.skip("it has no features")
    training = lab.training(model)
    stored, probes = (
        as_compared(recognizer, recognizer.features(images))
        for images in (training.images, lab.probes)
    )
    nearest = np.linalg.norm(probes[:, None] - stored, axis=2).argmin(1)
    assert (training.labels[nearest] == recognizer.score(lab.probes).argmax(1)).all()

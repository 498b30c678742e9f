"""`camera=arcface`, against the template's published pixels and scikit-image's fit."""

import numpy as np
import pytest
from PIL import Image
from skimage.transform import SimilarityTransform
from user_models import write_onnx

import facesim
from facesim import InputError
from facesim.cli import main

NAMES = ["eye_right", "eye_left", "nose_tip", "mouth_right", "mouth_left"]
TEMPLATE = np.array([[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366],
                     [41.5493, 92.3655], [70.7299, 92.2041]])  # fmt: skip
FEW = "faces.count=2", "lights=list", "lights.directions=[[0,0],[40,10]]"


@pytest.mark.parametrize("distance", ["null", 400])
def test_no_further_fit_would_move_a_head_in_any_pose(distance):
    poses = "poses=list", "poses.angles=[[0,0,0],[40,-10,15]]"
    truth = facesim.ground_truth(*FEW, *poses, "camera=arcface", f"camera.distance={distance}")
    points = truth["landmarks"].sel(landmark=NAMES).values
    assert np.abs(points[:, 0] - TEMPLATE).max() < 6
    for own in points.reshape(-1, 5, 2):
        assert SimilarityTransform.from_estimate(own, TEMPLATE)(own) == pytest.approx(own, abs=0.02)


def test_a_photographs_eyes_land_on_the_templates(tmp_path):
    picture = np.zeros((500, 400), np.uint8)
    picture[196:204, 146:154] = picture[216:224, 246:254] = 255
    Image.fromarray(picture).save(tmp_path / "a.png")
    (tmp_path / "faces.csv").write_text(
        "file,face,light,right_eye_x,right_eye_y,left_eye_x,left_eye_y\n"
        "a.png,a,front,149.5,199.5,249.5,219.5\n"
    )
    image = facesim.render("faces=photos", f"faces.path={tmp_path}", "camera=arcface").squeeze()
    assert image.shape == (112, 112, 3)
    places = np.indices((112, 112))[::-1]
    for eye, side in zip(TEMPLATE, (places[0] < 56, places[0] >= 56), strict=False):
        weights = image.values[..., 0] * side
        assert (places * weights).sum((1, 2)) / weights.sum() == pytest.approx(eye, abs=0.3)


def test_a_database_is_not_taken_for_one_with_another_crop(tmp_path):
    assert main(["render", *FEW, "camera.size=24", f"out={tmp_path}"]) == 0
    with pytest.raises(InputError, match="render it again"):
        facesim.render("faces=photos", f"faces.path={tmp_path}", "camera=arcface")


def test_the_recipe_for_a_face_recogniser_runs(tmp_path):
    write_onnx(tmp_path / "arcface.onnx", ["n", 3, 112, 112])
    keys = f"path={tmp_path / 'arcface.onnx'}", "mean=0.5", "std=0.5"
    own = [f"models.onnx.{key}" for key in keys]
    split = "split=list", "split.train=[[0,0]]"
    cube = facesim.run(*FEW, *split, "camera=arcface", "models=[onnx]", *own)
    assert cube["correct"].isel(light=0).all()


@pytest.mark.slow
def test_the_class_prior_learns_from_heads_in_the_same_crop():
    keys = "split=single_frontal", "camera=arcface", "camera.size=48", "faces.count=6"
    cube = facesim.run(*keys, "models=[class_prior,correlation]", "models.class_prior.heads=12")
    prior, plain = cube.facesim.accuracy()["accuracy"].values
    assert prior > max(0.8, plain + 0.1)

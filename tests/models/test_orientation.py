from dataclasses import replace

import numpy as np

import facesim
from facesim.jobs.settings import settings_from
from facesim.models.image.correlation import Correlation
from facesim.tasks.examiner import Examiner

SMALL = "faces.count=2", "camera.size=24", "camera.samples=1"
SMALL += "lights=list", "lights.directions=[[0,0],[9,0]]"


def test_only_a_model_that_declares_it_learns_which_way_up_the_images_are():
    told = {}

    class Spy:
        def __init__(self, *knows):
            self.knows = knows

        def fit(self, training):
            told[self.knows] = training.camera.inverted
            return Correlation().fit(replace(training, given={}))

    settings = settings_from([*SMALL, "camera.inverted=true"])
    models = {"blind": Spy(), "told": Spy("orientation")}
    Examiner(settings.image_set(), settings.normalizer, models, np.ones((2, 2), bool)).study([0, 1])
    assert told == {(): False, ("orientation",): True}


def test_the_cube_lists_it_where_it_tells_something():
    scene = *SMALL, "models=[alignment]"
    assert facesim.run(*scene).knows.item() == "true_shape"
    assert facesim.run(*scene, "camera.inverted=true").knows.item() == "true_shape, orientation"

"""A result is used again only if all that made it is unchanged and whole."""

import json
import os
import pickle
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import facesim
from facesim.cli import main
from facesim.config.compose import Composer
from facesim.config.user_code import digests_of
from facesim.database import writer
from facesim.io.digest import files_in
from facesim.jobs.job import run_job
from facesim.jobs.plan import plan_of

pytestmark = pytest.mark.usefixtures("plain_reports")

TINY = ("camera.size=24", "camera.samples=1", "faces.count=3", "hydra/launcher=basic")
MODEL = """
from pathlib import Path

import numpy as np
from facesim.models.image.correlation import Correlation
from my_helper import SIGN

HERE = Path(__file__).parent


class Mine:
    def __init__(self, gains: str = ""):
        self.gain = SIGN * {sign} * np.load(HERE / "fixed.npy") * np.loadtxt(gains)

    def fit(self, training):
        self.known = Correlation().fit(training)
        return self

    def score(self, probes):
        return self.gain * self.known.score(probes)
"""


def paint(file, seed):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(24, 24), dtype="u1")).save(file)


@pytest.fixture(params=["table", "rows that climb", "linked folders"])
def photographs(request, lab):
    """The overrides for pictures that are not under `faces.path`, and one of their files."""
    files = [Path("store", face, f"{shot}.png") for face in "abc" for shot in range(4)]
    for number, file in enumerate(files):
        paint(file, number)
    Path("set").mkdir()
    if request.param == "linked folders":
        for face in "abc":
            Path("set", face).symlink_to(Path("store", face).resolve())
        path = "set"
    else:
        table, prefix = ("table.csv", "") if request.param == "table" else ("set/table.csv", "../")
        rows = (f"{prefix}{file.as_posix()},{file.parent.name}" for file in files)
        Path(table).write_text("\n".join(["file,face", *rows]))
        path = "table.csv" if request.param == "table" else "set"
    return ("faces=photos", f"faces.path={path}", "camera.size=24"), files[0]


def edit_keeping_its_time(file):
    status = file.stat()
    paint(file, 99)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("seeds", ["seed=0", "seed=0,1"])
def test_edited_photographs_never_give_the_old_result(photographs, seeds):
    source, file = photographs
    settings = (*source, "models=[correlation]", "hydra/launcher=basic", seeds, "out=result")
    first = facesim.run(*settings)
    file.touch()
    xr.testing.assert_equal(facesim.run(*settings), first)
    edit_keeping_its_time(file)
    if seeds == "seed=0,1":  # as if it had been interrupted
        Path("result/cube.nc").unlink()
        Path("result/jobs/1_seed=1/cube.nc").unlink()
    with pytest.raises(facesim.InputError, match="before the input files"):
        facesim.run(*settings)


def test_a_resumed_database_never_mixes_old_and_new_photographs(photographs, monkeypatch, capsys):
    source, file = photographs
    with monkeypatch.context() as patch:
        patch.setattr(writer, "_write_masks", lambda *_: open(""))  # noqa: SIM115, PTH123
        assert main(["render", *source, "out=result"]) == 2
    edit_keeping_its_time(file)
    assert main(["render", *source, "out=result"]) == 2
    assert "before the input files" in capsys.readouterr().err


@pytest.fixture
def own_model(lab):
    lab.write("my_model.py", MODEL.format(sign=1))
    lab.write("my_helper.py", "SIGN = 1")
    lab.write("gains.txt", "1")
    lab.write("models/mine.yaml", "mine: {_target_: my_model.Mine, gains: lab/gains.txt}")
    np.save(lab.folder / "fixed.npy", 1.0)
    yield lab
    for name in "my_model", "my_helper":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "edit",
    [
        lambda lab: lab.write("my_model.py", MODEL.format(sign=-1)),
        lambda lab: lab.write("my_helper.py", "SIGN =-1"),
        lambda lab: lab.write("gains.txt", "-1"),
        lambda lab: np.save(lab.folder / "fixed.npy", -1.0),
    ],
    ids=["its class", "a module that it imports", "a file in its keys", "weights that it names"],
)
def test_only_the_jobs_of_an_edited_model_are_done_again(own_model, edit):
    settings = (*TINY, "-m", "models=mine,fragile", "out=result")
    before = facesim.run(*settings, config_dir=own_model.dir)
    own_model.take("fits")
    edit(own_model)
    after = facesim.run(*settings, config_dir=own_model.dir)
    own = {"models": "mine", "model": "mine"}
    np.testing.assert_allclose(after.score.sel(own), -before.score.sel(own))
    assert own_model.take("fits") == []
    xr.testing.assert_equal(facesim.open("result"), after)
    old, new = (json.loads(cube.attrs["jobs"])[0]["digests"] for cube in (before, after))
    assert {"models.mine._target_", "models.mine.gains"} <= new.keys()
    assert sum(old[key] != new[key] for key in new) == 1


def test_a_single_run_of_an_edited_model_is_done_again(own_model):
    settings = (*TINY, "models=[mine]", "out=result")
    before = facesim.run(*settings, config_dir=own_model.dir)
    own_model.write("my_model.py", MODEL.format(sign=-1))
    np.testing.assert_allclose(
        facesim.run(*settings, config_dir=own_model.dir).score, -before.score
    )


@pytest.mark.parametrize("seeds", ["seed=0", "seed=0,1"])
def test_no_zeroed_block_reaches_a_result(lab, seeds):
    settings = (*TINY, "models=[correlation]", seeds, "out=result")
    whole = facesim.run(*settings)
    file = Path("result/cube.nc" if seeds == "seed=0" else "result/jobs/0_seed=0/cube.nc")
    for share in 0.3, 0.8:
        content = bytearray(file.read_bytes())
        start = int(share * len(content))
        content[start : start + 4096] = bytes(len(content[start : start + 4096]))
        file.write_bytes(content)
        with pytest.raises(facesim.InputError, match="damaged"):
            facesim.open(file)
        if seeds != "seed=0":
            Path("result/cube.nc").unlink()
        xr.testing.assert_equal(facesim.run(*settings), whole)


@pytest.mark.parametrize("name", ["error.txt", "figures/curves.svg", "exhibits.npz", "plan.json"])
def test_a_users_file_with_one_of_our_names_is_never_replaced(lab, name):
    lab.write(name, "mine")
    with pytest.raises(facesim.InputError, match=name.partition("/")[0]):
        facesim.run(*TINY, "models=[correlation]", "out=lab")
    assert (lab.folder / name).read_text() == "mine"


def test_a_folder_with_other_files_takes_a_result_beside_them(lab):
    facesim.run(*TINY, "models=[correlation]", "out=lab")
    lab.write("error.txt", "mine")
    Path("lab/cube.nc").unlink()
    Path("lab/report.html").unlink()
    facesim.run(*TINY, "models=[correlation]", "out=lab")
    assert Path("lab/lab_plugins.py").exists()
    assert Path("lab/error.txt").read_text() == "mine"


SIGNED = """
from pathlib import Path

import numpy as np
from facesim.models.image.correlation import Correlation
{imports}

HERE = Path(__file__).parent


class Mine:
    def __init__(self, function: str = "relu", out: str = ""):
        self.gain = {gain}

    def fit(self, training):
        self.known = Correlation().fit(training)
        return self

    def score(self, probes):
        return self.gain * self.known.score(probes)
"""


@pytest.fixture
def signed(lab):
    """Writes a model whose scores have this gain, and gives the function that finds its sign."""

    def sign(*more):
        cube = facesim.run(*TINY, "models=[mine]", *more, config_dir=lab.dir)
        return -np.sign(float(cube.score.mean()))  # correlation's own scores are negative

    def write(gain, imports=""):
        lab.write("my_signed.py", SIGNED.format(gain=gain, imports=imports))
        return sign

    lab.write("models/mine.yaml", "mine: {_target_: my_signed.Mine}")
    yield write
    for name in "my_signed", "my_parts", "my_parts.gain":
        sys.modules.pop(name, None)


def test_code_that_a_notebook_imported_before_its_edit_is_not_used(lab, signed):
    signed(1)
    sys.path.append(lab.dir)
    import_module("my_signed")
    assert signed(-1)() == -1


def test_code_that_is_mended_after_a_failure_is_loaded_again(signed):
    with pytest.raises(facesim.InputError, match="NoneType"):
        signed(None)()
    assert signed(-1)() == -1


def test_an_edited_helper_in_a_plain_folder_is_loaded_again(lab, signed):
    sign = signed("gain.GAIN", "from my_parts import gain")
    for gain in 1, -1:
        lab.write("my_parts/gain.py", f"GAIN = {gain}")
        assert sign("out=result") == gain


def test_an_edited_table_in_a_subfolder_that_the_code_names_is_noticed(lab, signed):
    sign = signed('np.loadtxt(HERE / "data" / "gain.csv")')
    for gain in 1, -1:
        lab.write("data/gain.csv", str(gain))
        assert sign("out=result") == gain


def test_a_models_words_and_outputs_are_not_taken_for_its_inputs(lab, signed):
    """A worker builds its own settings, and refuses the job if their digests differ."""
    signed('np.save(HERE / "last.npy", np.random.rand()) or 1', 'LOG = "seen.csv"')
    [job] = plan_of([*TINY, "models=[mine]", "models.mine.out=seen.csv"], Composer(lab.dir)).jobs
    Path("seen.csv").write_text("a line")
    job = pickle.loads(pickle.dumps(job))
    assert "score" in run_job(job, job.settings.image_set(), None, 1)


def test_weights_beside_an_onnx_file_are_part_of_it(lab):
    onnx = pytest.importorskip("onnx")

    def digests(weight):
        weights = onnx.numpy_helper.from_array(np.full(999, weight), "weights")
        model = onnx.helper.make_model(onnx.helper.make_graph([], "net", [], [], [weights]))
        Path("net.data").unlink(missing_ok=True)
        onnx.save(model, "net.onnx", save_as_external_data=True, location="net.data")
        return digests_of({"_target_": "facesim.Onnx", "path": "net.onnx"}, "models.onnx")

    assert digests(1.0) == digests(1.0) != digests(2.0)


def test_the_cache_forgets_a_renderer_whose_helper_is_edited(lab):
    lab.write("renderer/dim.yaml", "_target_: my_dim.Dim")
    lab.write(
        "my_dim.py",
        "from facesim.renderers.native import Native\nfrom my_level import LEVEL\n"
        "class Dim:\n    effects = Native.effects\n"
        "    def render(self, *scene):\n        return LEVEL * Native().render(*scene)",
    )
    means = []
    for level in 1, 0.5:
        lab.write("my_level.py", f"LEVEL = {level}")
        images = facesim.render(*TINY[:3], "renderer=dim", "capture=ideal", config_dir=lab.dir)
        means.append(float(images.mean()))
    assert means[1] == pytest.approx(means[0] / 2)


@pytest.mark.parametrize("out", ["set", "set/a", "set/result"])
def test_a_result_among_the_photographs_neither_hides_nor_adds_anyone(lab, out):
    for number in range(12):
        paint(Path("set", "abc"[number % 3], f"{number}.png"), number)
    settings = ("faces=photos", "faces.path=set", "camera.size=24", "models=[correlation]")
    first = facesim.run(*settings, f"out={out}")
    paint(Path(out, "figures/map.png"), 99)
    xr.testing.assert_identical(facesim.run(*settings).score, first.score)
    assert len(files_in(Path("set"))) == 12

"""Pretrained networks. What needs PyTorch is marked `networks`."""

import gc
import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from user_models import write_timm

import facesim
from facesim import InputError
from facesim.cli import main
from facesim.images.cache import RenderCache
from facesim.jobs.settings import settings_from
from facesim.models.networks import weights
from facesim.models.networks.layers import chosen_layers
from facesim.models.networks.reuse import Remembered, feature_store

networks = pytest.mark.networks
RESNET, DINO = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
SCENE = ("faces.count=4", "camera.size=40", "lights=list", "cache=false", "jobs=1", "split=list",
         "lights.directions=[[0,0],[20,0],[50,10]]", "split.train=[[0,0]]")  # fmt: skip
LAYERS = ("stem", "layer1.0", "layer1.1", "layer1", "layer2.0", "layer2", "output")


def network(name, *keys):
    return "models=[network]", *(f"models.network.{key}" for key in (f"name={name}", *keys))


def test_a_star_stays_within_one_part_of_a_name():
    assert chosen_layers(["layer*"], LAYERS, "net") == ("layer1", "layer2")
    assert chosen_layers(["output", "*.0", "layer1.0"], LAYERS, "net") == (
        "layer1.0",
        "layer2.0",
        "output",
    )


def test_a_wrong_layer_lists_the_right_ones():
    with pytest.raises(InputError, match=r"no layer layr2. Did you mean layer2\? .*stem, .*output"):
        chosen_layers(["layr2"], LAYERS, "net")
    with pytest.raises(InputError, match=r"Choose from: layer1.0, layer1.1.$"):
        chosen_layers(["layer1.list"], LAYERS, "net")
    many = [f"blocks.{block}{part}" for block in range(12) for part in (".a", ".b", ".c", "")]
    with pytest.raises(InputError, match=r"from: blocks.0, blocks.1, .*blocks.11\. To see"):
        chosen_layers(["x"], many, "net")


def test_each_image_is_computed_once_and_a_damaged_row_again(tmp_path):
    seen, images = [], np.random.default_rng(0).random((7, 4, 4), np.float32)

    def function(some):
        seen.append(len(some))
        return some.sum(1)

    remembered = Remembered(function, "sums", 3, RenderCache(tmp_path, 1e9))
    for chosen in [0, 1, 0, 2, 3], [6], [5, 4, 3, 0, 6]:
        assert np.array_equal(remembered.rows(images[chosen]), images[chosen].sum(1))
    assert seen == [3, 1, 1, 2]
    for file in tmp_path.glob("*.f32"):
        file.write_bytes(file.read_bytes()[:-4])
    assert np.array_equal(remembered.rows(images[1:3]), images[1:3].sum(1))
    assert seen[4:] == [2]


def test_without_the_cache_features_last_as_long_as_the_run():
    store = feature_store(lasting=False)
    folder = store.folder
    assert feature_store(lasting=False) is store
    assert folder.is_dir()
    del store
    gc.collect()
    assert not folder.exists()


def test_without_the_extra_one_line_says_what_to_install(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    assert main(["run", *network(RESNET), f"out={tmp_path / 'out'}"]) != 0
    [line] = capsys.readouterr().err.splitlines()
    assert "[networks]" in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no config.json"),
        ({"config.json": "{"}, "config.json cannot be read"),
        ({"config.json": "{}"}, "neither a timm nor a transformers"),
        ({"config.json": '{"model_type": "vit"}', "pytorch_model.bin": ""}, "unpickle=true"),
        (
            {"config.json": '{"architecture": "resnet18"}', "pytorch_model.bin": ""}
            | {"model-best.safetensors": ""},
            "unpickle=true",
        ),
        ({"config.json": '{"vision_config": {"_attn_implementation": "a/b"}}'}, "never runs"),
    ],
)
def test_a_folder_is_judged_before_anything_in_it_is_loaded(files, message, monkeypatch, tmp_path):
    monkeypatch.setattr(weights, "find_spec", lambda name: True)
    (folder := tmp_path / "réseau (2)").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        settings_from(network(folder))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_timm(tmp_path_factory.mktemp("small"))


@pytest.fixture
def passes(monkeypatch):
    """The number of images of the scene in each forward pass."""
    from facesim.models.networks import forward

    counts, real = [], forward.activations

    def counted(loaded, codes, *rest):
        counts.extend([len(codes)] if codes.shape[1] == 40 else [])
        return real(loaded, codes, *rest)

    monkeypatch.setattr(forward, "activations", counted)
    return counts


def from_timm(pictures):
    import timm

    model = timm.create_model(f"hf-hub:{RESNET}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    pixels = [transform(picture)[None] for picture in pictures]
    stages = [model.forward_intermediates(x, intermediates_only=True) for x in pixels]
    return {"output": [model(x) for x in pixels], "layer2": [own[2] for own in stages]}


def from_transformers(pictures):
    import transformers

    pixels = transformers.AutoImageProcessor.from_pretrained(DINO)(pictures, return_tensors="pt")
    found = transformers.AutoModel.from_pretrained(DINO)(**pixels, output_hidden_states=True)
    return {"output": found.pooler_output, "encoder.layer.3": found.hidden_states[4]}


@networks
@pytest.mark.parametrize("color", ["true", "false"])
@pytest.mark.parametrize(("name", "library"), [(RESNET, from_timm), (DINO, from_transformers)])
def test_features_equal_the_librarys_own_on_the_png_files(name, library, color, tmp_path):
    scene = "faces.count=2", "lights=list", "lights.directions=[[0,0],[50,10]]"
    scene += (f"camera.color={color}",)
    assert main(["render", *scene, "export.masks=0", f"out={tmp_path}"]) == 0
    files = sorted(tmp_path.rglob("*az*.png"))
    expected = library([Image.open(file).convert("RGB") for file in files])
    keys = network(name, f"layer=[{','.join(expected)}]", "pool=none")
    for source in scene, ("faces=photos", f"faces.path={tmp_path}"):
        found = facesim.embed(*source, *keys, "split=list", "split.train=[[0,0]]")
        for layer, rows in expected.items():
            theirs = np.array([row.detach().numpy().ravel() for row in rows])
            ours = found[f"network.{layer}"].values.reshape(len(files), -1)
            assert np.abs(ours - theirs).max() < 1e-4


@networks
@pytest.mark.parametrize("name", [RESNET, DINO])
def test_a_name_is_enough_and_the_results_record_the_weights(name, tmp_path):
    run = "run", "models=[network,cone]", f"models.network.name={name}", "faces.count=2"
    assert main([*run, f"out={tmp_path}"]) == 0
    cube = facesim.open(tmp_path)
    assert cube["model"].values.tolist() == ["network", "cone"]
    assert cube["correct"].mean() > 0.55
    stored = json.loads(cube.attrs["config"])["models"]["network"]
    assert len(stored["revision"]) == 40
    assert json.loads(cube.attrs["digests"])["models.network.name"] == stored["digest"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{name}, " in page
    assert f"revision {stored['revision']}" in page
    assert f"digest {stored['digest']}" in page


@networks
def test_layers_splits_and_tasks_share_one_pass_of_each_image(small, passes, tmp_path):
    sweep = "split.train=[[0,0]],[[20,0]]", "task=same_different,old_new", "task.distractors=2"
    cube = facesim.run(*SCENE, *sweep, *network(small, "layer=layer*"), f"out={tmp_path}")
    assert cube["model"].values.tolist() == [f"network.layer{k}" for k in (1, 2, 3, 4)]
    assert sum(passes) == 6 * 3


@networks
def test_a_layer_scores_the_same_alone_as_among_others(small):
    together = facesim.run(*SCENE, *network(small, "layer=[bn1,layer2,output]"))
    alone = facesim.run(*SCENE, *network(small, "layer=layer2"))
    assert np.allclose(together["score"].sel(model="network.layer2"), alone["score"][:, :, 0])
    # The activation after bn1 works in place, and must not reach what was read.
    assert facesim.embed(*SCENE, *network(small, "layer=bn1", "pool=none"))["network"].min() < 0


@networks
def test_memory_does_not_grow_with_the_probes(small, monkeypatch):
    monkeypatch.setattr("facesim.tasks.batches.BATCH_BYTES", 2**21)
    monkeypatch.setattr("facesim.images.base.HELD_BYTES", 0)
    keys, peaks = network(small, "layer=[conv1,bn1]", "pool=none"), []  # 130 kB an image
    for count in 20, 20, 120:
        lights = f"lights.directions={[[k / 2, 0] for k in range(count)]}"
        tracemalloc.start()
        facesim.run(*SCENE, lights, "camera.size=16", *keys)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 0.1 * 4 * 100 * 130e3


@networks
def test_other_weights_are_not_taken_for_the_same(small, tmp_path):
    folder = shutil.copytree(small, tmp_path / "net")
    keys = *SCENE, "cache=true", *network(folder)
    before = facesim.run(*keys, f"out={tmp_path / 'out'}")
    digest = json.loads(before.attrs["config"])["models"]["network"]["digest"]
    write_timm(folder, "resnet14t")
    assert not np.allclose(facesim.run(*keys)["score"], before["score"], atol=1e-6, rtol=0)
    with pytest.raises(InputError, match="digest"):
        facesim.run(*keys, f"out={tmp_path / 'out'}")
    with pytest.raises(InputError, match=f"not {digest}"):
        facesim.run(*keys, f"models.network.digest='{digest}'")


@networks
def test_a_pickle_is_read_only_when_asked(small, tmp_path):
    write_timm(tmp_path, safe=False)
    with pytest.raises(InputError, match="unpickle=true"):
        facesim.run(*SCENE, *network(tmp_path))
    found = facesim.run(*SCENE, *network(tmp_path, "unpickle=true"))
    assert np.allclose(found["score"], facesim.run(*SCENE, *network(small))["score"])


def write_transformers(folder, kind):
    import torch
    import transformers as t

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    vision = sizes | {"image_size": 32, "patch_size": 8, "intermediate_size": 16}
    made = {
        "classifier": lambda: t.ViTForImageClassification(t.ViTConfig(**vision)),
        "no_pooler": lambda: t.ViTModel(t.ViTConfig(**vision), add_pooling_layer=False),
        "clip": lambda: t.CLIPModel(t.CLIPConfig(vision_config=vision, text_config=sizes)),
    }[kind]().eval()
    made.save_pretrained(folder)
    t.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return made


@networks
@pytest.mark.parametrize("kind", ["classifier", "no_pooler", "clip"])
def test_the_output_never_passes_through_untrained_weights(kind, tmp_path):
    import torch

    made = write_transformers(tmp_path, kind)
    [model] = settings_from(network(tmp_path)).models.values()
    white = torch.ones(1, 3, 32, 32)
    with torch.no_grad():
        if kind == "clip":
            expected = made.visual_projection(made.vision_model(white).pooler_output)
        else:
            expected = made.base_model(white).last_hidden_state[:, 0]
    assert np.allclose(model.features(np.ones((1, 20, 20), np.float32)), expected, atol=1e-5)


@networks
def test_a_repositorys_code_is_never_run(tmp_path):
    write_transformers(tmp_path, "classifier")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    settings_from(network(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="needs code of its own"):
        settings_from(network(tmp_path))
    assert not (tmp_path / "ran").exists()


@networks
def test_tokens_and_channels_last_maps_pool_as_ordinary_maps_do():
    import torch

    from facesim.models.networks.forward import pooled

    maps, first = torch.rand(2, 5, 4, 4), torch.rand(2, 1, 5)
    tokens = torch.cat([first, maps.flatten(2).mT], 1)
    expected = {
        2: maps.reshape(2, 5, 2, 2, 2, 2).mean((3, 5)),
        9: maps,
        "mean": maps.mean((2, 3)),
        "max": maps.amax((2, 3)),
    }
    for pool, wanted in expected.items():
        for found in maps, maps.permute(0, 2, 3, 1), tokens:
            assert torch.allclose(pooled(found, pool, "x", True), wanted)
    assert torch.equal(pooled(tokens, "cls", "x", True), first[:, 0])
    with pytest.raises(InputError, match="no class token"):
        pooled(maps, "cls", "x", True)


@networks
@pytest.mark.parametrize(
    ("name", "offline", "advice"),
    [(RESNET, "1", "connection"), ("timm/resnet18.a1_in1kk", "0", "check the name")],
)
def test_a_network_that_cannot_be_had_gets_one_line(name, offline, advice, tmp_path):
    own = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": offline}
    own["FACESIM_CACHE"] = str(tmp_path / "renders")
    command = [sys.executable, "-m", "facesim", "run", *network(name)]
    done = subprocess.run(command, env=os.environ | own, cwd=tmp_path, capture_output=True)
    [line] = done.stderr.decode().splitlines()
    assert done.returncode != 0
    assert advice in line
    assert not (tmp_path / "renders" / "renders").exists()


@networks
def test_a_gpu_gives_the_cpus_features(small):
    import torch

    if not torch.accelerator.is_available():
        pytest.skip("there is no GPU")
    keys = *SCENE, *network(small, "layer=[layer*,output]")
    on_gpu = facesim.embed(*keys)
    assert torch.accelerator.memory_allocated() > 0
    for name, on_cpu in facesim.embed(*keys, "models.network.device=cpu").items():
        assert np.abs(on_gpu[name] - on_cpu).max() < 1e-4


@networks
def test_a_network_loads_after_pyrender_has_drawn(small):
    script = (
        "import sys, facesim;"
        "facesim.render('faces.count=1', 'camera.size=16', 'renderer=pyrender', 'cache=false');"
        "print(facesim.run(*sys.argv[1:]).sizes['face'])"
    )
    command = [sys.executable, "-c", script, *SCENE, *network(small)]
    assert subprocess.check_output(command, text=True).split() == ["4"]


@networks
@pytest.mark.parametrize("platform", ["egl", "osmesa"])
def test_pyrender_draws_beside_pytorch_after_the_callers_own_opengl(platform):
    script = (
        "import facesim, pyrender; own = pyrender.OffscreenRenderer(8, 8);"
        "keys = 'faces.count=1', 'camera.size=16', 'renderer=pyrender', 'cache=false';"
        "print(facesim.render(*keys).any().item())"
    )
    environment = os.environ | {"PYOPENGL_PLATFORM": platform}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"True\n"

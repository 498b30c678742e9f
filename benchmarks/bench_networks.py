"""What a network costs in facesim, beside its bare forward passes. Needs the networks extra."""

from importlib.util import find_spec
from time import perf_counter

import facesim
from benchmarks.timing import table

NAME = "timm/resnet18.a1_in1k"
SCENE = "faces.count=3", "cache=false"
BATCH = 16


def run(layers, *keys):
    own = (
        f"models.network.name={NAME}",
        f"models.network.layer={layers}",
        "models.network.device=cpu",
    )
    return facesim.run(*SCENE, "models=[network]", *own, *keys)


def rows(clock=perf_counter, rounds=2):
    import timm
    import torch

    network = timm.create_model(f"hf-hub:{NAME}", pretrained=True, num_classes=0).eval()
    images = facesim.render(*SCENE)
    pixels = torch.rand(images.sizes["face"] * images.sizes["light"], 3, 224, 224)

    def bare():
        with torch.inference_mode():
            for batch in pixels.split(BATCH):
                network(batch)

    five = "[layer*,output]"
    for layers in "output", five:  # loads the network, and compiles
        run(layers, "faces.count=2", "lights=list", "lights.directions=[[0,0],[9,9]]")
    works = {
        "Bare forward passes": bare,
        "Rendering": lambda: facesim.render(*SCENE),
        "A run of one layer": lambda: run("output"),
        "A run of five layers": lambda: run(five),
        "Five layers, three splits": lambda: run(five, "split=frontal,extreme,meridian"),
    }
    # In turn, so that a change in the machine's load meets them all.
    times = {name: [] for name in works}
    for name in rounds * list(works):
        start = clock()
        works[name]()
        times[name].append(clock() - start)
    passes, rendering, one, several, sweep = (min(own) for own in times.values())
    yield "Bare forward passes", passes, "", ""
    yield "Rendering", rendering, "", ""
    yield "A run of one layer", one, "the passes, less rendering", (one - rendering) / passes
    yield "A run of five layers", several, "one layer", several / one
    yield "Five layers, three splits", sweep, "one split", sweep / several


def main():
    if find_spec("timm"):
        table("ResNet-18 on 198 images", ("Work", "Seconds", "Against", "Ratio"), rows())
    else:
        print("\nThe networks benchmark needs the networks extra.")


if __name__ == "__main__":
    main()

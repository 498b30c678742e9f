"""Compares searched answers with exhaustive ones, for 500 faces in each of eight scenes.

    python -m tools.check_search ICT_FOLDER correlation subspace cone [--probed 50]

A model sees all 32,000 or so probes of a scene, or those of the first `--probed` faces.
The heads are of seed 1, as the search was developed on those of seed 0.
"""

from argparse import ArgumentParser
from itertools import product

import numpy as np

from facesim.jobs.job import Job
from facesim.jobs.settings import settings_from
from facesim.tasks.audit import among_rivals, audited
from facesim.tasks.standing import standing

FACES = 500
SCENES = list(product(("builtin", "ict"), ("harvard", "yaleb"), ("ideal", "photographic")))
HEADER = "| Scene | Model | Probes | Same answer (%) | Accuracy moves (points) | Scored (%) |"


def rows(overrides, probed):
    settings = settings_from([f"faces.count={FACES}", "seed=1", "cache=false", *overrides])
    images = settings.image_set()
    examiner = Job.of(settings, images, {}).examiner(images)
    trained = examiner.study(range(FACES))
    audits = audited(examiner, trained)
    found = {audit: [] for audit in audits}
    wanted = images.present & (np.arange(FACES) < probed)[:, None]
    for faces, _, inputs in examiner.shown(trained, wanted) if audits else ():
        for audit in audits:
            probes = inputs.for_model(examiner.models[audit.label])
            full = audit.search.recognizer.score(probes)
            found[audit].append(
                [standing(s, faces) for s in (audit.search.score(probes, faces), full)]
            )
    for audit, batches in found.items():
        (chosen, leaders, rank, margin) = np.concatenate(batches, 1).transpose(2, 0, 1)
        accuracy = 100 * (np.sign(leaders) / np.maximum(leaders, 1)).mean(1)
        smaller = among_rivals(rank, FACES)
        yield (
            audit.label,
            chosen.shape[1],
            f"{100 * (chosen[0] == chosen[1]).mean():.3f}",
            f"{accuracy[0] - accuracy[1]:+.3f}",
            f"{100 * audit.exact_scores / (audit.probes * FACES):.1f}",
            f"{100 * np.abs(smaller[0] - smaller[1]).max():.2f}",
            f"{100 * np.abs(margin[0] - margin[1]).sum() / np.abs(margin[1]).sum():.1f}",
        )
    for label in trained.recognizers.keys() - {audit.label for audit in audits}:
        yield label, "scores every pair", *[""] * 5


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("ict", help="the folder of ICT-FaceKit")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--probed", type=int, default=FACES)
    parser.add_argument("--scenes", type=int, nargs="+", default=range(8), help="by number, 0 to 7")
    parser.add_argument("--set", nargs="+", default=[], help="overrides, such as a network's name")
    arguments = parser.parse_args()
    print(f"{HEADER} Smaller galleries (points) | Margin's error (%) |\n|{'---|' * 8}")
    for scene in (SCENES[number] for number in arguments.scenes):
        overrides = [f"{k}={v}" for k, v in zip(("faces", "lights", "capture"), scene, strict=True)]
        overrides += [f"faces.path={arguments.ict}"] if scene[0] == "ict" else []
        overrides += [f"models=[{','.join(arguments.models)}]", *arguments.set]
        for row in rows(overrides, arguments.probed):
            print(f"| {' '.join(scene)} | {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()

"""Many simulated experiments in one cube: each `model` is another, with people of its own."""

import json

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from facesim.tasks import choices
from facesim.tasks.foils import neighbours


def normal(random, sd, *shape):
    return sd * random.standard_normal(shape, np.float32)


def naming(rate, people, person_sd, draws=1, draw_sd=0.0, dim="split_seed", runs=1000, seed=0):
    """30 probes each, right at this rate. The SDs are probits; `dim="seed"` has new people too."""
    random = np.random.default_rng([seed, people, draws])
    skill = normal(random, person_sd, draws if dim == "seed" else 1, people, 1, runs)
    skill = skill + normal(random, draw_sd, draws, 1, 1, runs)
    skill = skill + normal(random, draw_sd / 2, draws, people, 1, runs)
    skill += ndtri(rate) * (1 + person_sd**2 + 1.25 * draw_sd**2) ** 0.5
    correct = random.random((draws, people, 31, runs), np.float32) < ndtr(skill)
    trained = np.arange(31) == np.arange(draws)[:, None]
    coords = {"face": [f"f{i}" for i in range(people)], "trained": ((dim, "light"), trained)}
    cube = xr.Dataset({"correct": ((dim, "face", "light", "model"), 1.0 * correct)}, coords)
    return cube.assign_attrs(swept=json.dumps([dim]))


def yes_no(task, d_prime, people, person_sd, runs=1000):
    """Evidence of SD 1 under 10 lights, with as many distractors as targets. 10% are accepted."""
    random = np.random.default_rng([people, len(task)])
    rest = (1 - person_sd**2) ** 0.5
    if task == "old_new":
        target = np.arange(2 * people) < people
        evidence = normal(random, rest, 2 * people, 10, runs) + d_prime * target[:, None, None]
        evidence += normal(random, person_sd, 2 * people, 1, runs)
        dims, coords = ("face", "light", "model"), {"target": ("face", target)}
    else:
        evidence = normal(random, rest, people, 10, runs, people + 1)
        evidence[..., 0] += d_prime + normal(random, person_sd, people, 1, runs)
        for shape in (people, 1, runs, 1), (runs, people), (people, 1, runs, people):
            evidence[..., 1:] += normal(random, person_sd / 3**0.5, *shape)
        dims = "face", "light", "model", "candidate"
        coords = {"candidate": ["(target)", *(f"d{i}" for i in range(people))]}
    coords |= {"face": [f"f{i}" for i in range(len(evidence))], "trained": False}
    return xr.Dataset({"evidence": (dims, evidence), "criterion": ndtri(0.9)}, coords)


def matching(d_prime, people, person_sd, runs=1000):
    """Similarities of SD 1 to four foils. A person sways pairs as either image, as does a pair."""
    random, faces = np.random.default_rng(people), np.arange(people)
    foils = neighbours(faces, 4)
    similarity = normal(random, (1 - person_sd**2) ** 0.5, people, 5, 2, runs, 5)
    similarity[..., 0] += d_prime + normal(random, person_sd, people, 1, 1, runs)
    own = normal(random, person_sd / 3**0.5, people, 1, runs)
    half = own + normal(random, person_sd / 6**0.5, people, people, runs)
    shared = (half + half.swapaxes(0, 1))[faces[:, None], foils]
    similarity[..., 1:] += shared.swapaxes(1, 2)[:, None, None]
    names = np.char.add("f", faces.astype(str))
    dims = "face", "light", "reference", "model", "candidate"
    coords = {"face": names, "candidate": ["(target)", *"1234"], "trained": False}
    coords["shown"] = ("face", "candidate"), names[np.column_stack([faces, foils])]
    coords["same_view"] = ("light", "reference"), np.zeros((5, 2), bool)
    variables = {"similarity": (dims, similarity), "criterion": d_prime / 2}
    for choose in choices.two_alternative, choices.match_to_sample:
        variables[choose.__name__] = dims[:-1], choose(similarity)
    return xr.Dataset(variables, coords)


def covered(result, truth):
    return ((result.low <= truth) & (truth <= result.high)).mean().item()

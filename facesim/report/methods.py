"""The methods section, from a cube's stored configs. Nothing that they name is imported."""

import json
import re
import tomllib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis import labels
from facesim.analysis.counts import searched, span
from facesim.analysis.labels import listed
from facesim.analysis.measures import answered, is_matching
from facesim.analysis.summary import Summary
from facesim.analysis.trials import draws
from facesim.cube.facts import capture_name, config_of, same_people, view_dims
from facesim.cube.record import entry_of
from facesim.tasks.old_new import ran_old_new

Node = Mapping[str, Any]
_LONGEST_LIST = 12  # items of a setting that are spelt out
_ANGLE_KEYS = ("train", "directions", "angles", "poses")
_OPTICS = ("distance", "samples", "pivot")  # settings that photographs do not use
_BRIEF = ("models", "normalizer", "poses", "renderer", "split")  # their phrases need no comma
_KNOWS = {
    "training_lights": "the training lights' directions",
    "stated_lights": "the training lights' directions where they are known",
    "training_poses": "the training poses",
    "training_landmarks": "the places of landmarks in the training images",
    "true_shape": "the true shape of each studied head",
    "true_heads": "the true heads",
    "noise": "the noise's SD",
    "face_class": "knowledge of faces in general",
    "orientation": "which way up the images were",
}
_DISTANCES = {
    "distance": "the true angle",
    "grid_distance": "Euclidean in azimuth and elevation",
}


def wording() -> dict[str, Any]:
    """The phrases and the references."""
    return tomllib.loads((files("facesim.report") / "data" / "methods.toml").read_text("utf-8"))


class Methods:
    """`paragraphs`, and the `references` that they cite. A sweep has a config for each job."""

    def __init__(
        self, cube: xr.Dataset, configs: Sequence[Node], summaries: Sequence[Summary]
    ) -> None:
        self._words = wording()
        self._cube, self._configs = cube, configs
        self._counts = design(cube)
        self._cited: set[str] = set()
        topics = self._stimuli(), self._recognition(), self._analysis(summaries)
        self.paragraphs = [" ".join(sentences) for sentences in topics]
        self.references = sorted(self._words["references"][name] for name in self._cited)

    def _stimuli(self) -> Iterable[str]:
        counts = self._counts
        yield f"The stimuli were {counts['faces']} {self._group('faces')}."
        rendered = any("renderer" in config and not config.get("shown") for config in self._configs)
        if rendered:
            poses = self._group("poses")
            if "pose" not in self._cube.dims and not any(
                self._cube[a].any() for a in ("yaw", "pitch", "roll")
            ):
                poses = "a frontal pose"
            yield f"Each was rendered in {poses}, by {self._group('renderer')}."
            if "expression" in self._cube.coords:
                yield f"The faces had {self._group('expressions')}."
            lights = "single light" if counts["lights"] == "1" else f"{counts['lights']} lights"
            yield f"The {lights} came from {self._group('lights')}."
        else:
            others = [f"{dim}s" for dim in view_dims(self._cube) if dim != "light"]
            within = "".join(f" in {counts[name]} {name}" for name in others)
            yield f"They were photographed in {counts['lights']} lighting conditions{within}."
        if any(config.get("shown") == "renders" for config in self._configs):
            yield (
                "For comparison, as many built-in heads were rendered under the same lights, by "
                f"{self._group('renderer')}."
            )
        yield from self._captures()
        camera = self._group("camera", () if rendered else _OPTICS)
        yield f"Images were {'' if rendered else 'treated as '}{camera}."
        if (normalizer := self._group("normalizer")) != self._words["normalizer"]["options"][
            "unchanged"
        ]:
            yield f"Before recognition they went through {normalizer}."

    def _captures(self) -> Iterable[str]:
        """A sentence for each capture. A config of format version 1 has none, and was ideal."""
        rendered = [config for config in self._configs if "renderer" in config]
        ideal = self._words["capture"]["options"]["capture"]
        for name, own in _grouped(rendered, capture_name).items():
            text = self._described("capture", [c["capture"] for c in own if "capture" in c])
            yield f"The “{name}” capture was {text or ideal}."

    def _recognition(self) -> Iterable[str]:
        experiment = config_of(self._cube).get("choices", {}).get("experiment")
        if source := self._words["designs"].get(str(experiment).partition("_")[0]):
            yield self._citing(source)
        trained = self._counts["trained"]
        views = "view of each face" if trained == "1" else "views of each face"
        # Where no model has the split alone, the cube does not tell its lights from the added ones.
        if any(all("also_train" in n for n in c.get("models", {}).values()) for c in self._configs):
            views += " (counting the added lights)"
        if is_matching(self._cube):
            yield f"The views for the first image of a pair were {self._group('split')}."
        else:
            splits = self._splits()
            yield f"Training was on {trained} {views}: {splits}."
            if "°" in splits:
                yield "Directions are given as (azimuth, elevation)."
        yield from self._further_training()
        yield f"The task was {self._group('task')}."
        if is_matching(self._cube):
            yield (
                "Models with features compared the images in a space learnt from those further "
                "faces, and the rest studied the first image alone."
            )
        described = []
        keys = {key for config in self._configs for key in config.get("models", {})}
        entries = {entry_of(model, keys): model for model in self._cube["model"].values.tolist()}
        for label, model in entries.items():
            if (self._cube["failure"].sel(model=model) != "").all():
                continue  # it was never trained
            nodes = [c["models"][label] for c in self._configs if label in c.get("models", {})]
            nodes = [{k: v for k, v in node.items() if k != "also_train"} for node in nodes]
            given = np.unique(self._cube["knows"].sel(model=model)) if "knows" in self._cube else ()
            names = dict.fromkeys(name for text in given for name in str(text).split(", ") if name)
            known = listed([_KNOWS.get(name, name.replace("_", " ")) for name in names])
            text = self._described("models", nodes) + (f", given {known}" if names else "")
            plain = any(label in _names(_class_of(node)) for node in nodes)
            if nodes:
                described.append(text if plain else f"{text} (“{label}”)")
        yield f"The model{'s were:' if len(described) > 1 else ' was'} {'; '.join(described)}."
        yield from searched(self._cube)

    def _splits(self) -> str:
        """Each split, named where there are several, and its lights where it does not list them."""
        choice = "experiment" if "experiment" in self._cube.dims else "split"
        named = _grouped(self._configs, lambda config: config.get("choices", {}).get(choice))
        if len({str(config.get("split")) for config in self._configs}) > 1 and len(named) > 1:
            return "; or ".join(
                f"in “{name}”, {self._described('split', [config['split'] for config in own])}"
                for name, own in named.items()
            )
        text, trained = self._group("split"), _shared_training(self._cube)
        if trained.dims == ("light",) and "train" not in self._configs[0].get("split", {}):
            angles = [self._cube[name].variable for name in ("azimuth", "elevation")]
            if all(angle.dims == ("light",) for angle in angles):
                chosen = np.transpose(angles)[trained.values].round(1)
                if len(chosen) <= _LONGEST_LIST and np.isfinite(chosen).all():
                    text += f", lit from {_spelt('train', chosen.tolist())}"
        return text

    def _further_training(self) -> Iterable[str]:
        """A sentence for each `also_train`, which says in which jobs if it is not in all."""
        found: dict[tuple[str, str], list[str]] = {}
        for config in self._configs:
            for label, node in config.get("models", {}).items():
                extra = node.get("also_train", {})
                given, drawn = extra.get("directions"), extra.get("random")
                lights = [f"lighting from {_spelt('directions', given)}"] if given else []
                if drawn:
                    lights.append(f"{drawn} more light{'s' if drawn > 1 else ''} drawn at random")
                if lights:
                    experiment = config.get("choices", {}).get("experiment")
                    found.setdefault((label, listed(lights)), []).append(experiment)
        everywhere = [config.get("choices", {}).get("experiment") for config in self._configs]
        for (label, words), own in found.items():
            where = listed(list(dict.fromkeys(own)))
            if any(own.count(name) < everywhere.count(name) for name in own):
                where = "some jobs"
            opening = "The" if len(own) == len(everywhere) else f"In {where}, the"
            yield f"{opening} model “{label}” was also trained on {words}."

    def _analysis(self, summaries: Sequence[Summary]) -> Iterable[str]:
        cube = self._cube
        if any("d_prime" in summary.measures for summary in summaries):
            if is_matching(cube):
                yield "Pairs of one person count as targets, and pairs of two as distractors."
            yield (
                "AUC is the chance that a target's evidence exceeded a distractor's. Sensitivity "
                "(d′) is from the pooled trials, with one yes and one no added, shared between "
                "targets and distractors in proportion to their numbers."
            )
        if is_matching(cube):
            yield "Results leave out pairs in one view, in which the same face is the same picture."
        elif all(summary.include_trained for summary in summaries):
            yield "Every view was trained, so results are for the training images themselves."
        else:
            yield "Results are for untrained views unless stated, and leave out missing images."
        if any("distance_bin" in summary.along for summary in summaries):
            kinds = [words for name, words in _DISTANCES.items() if name in labels.binned(cube)]
            kind = " or, on the Harvard and MPI grids, ".join(kinds)
            yield (
                f"Distance from the nearest trained light is {kind}, "
                "rounded to the nearest bin; the last bin holds any that are larger."
            )
        seeds = list(dict.fromkeys(str(config.get("seed", 0)) for config in self._configs))
        units = "faces"
        if len(seeds) > 1 and not same_people(cube).all():
            units = "(seed, face) pairs"
            if same_people(cube).any():
                units += " where faces were sampled"
        if any("auc" in summary.measures for summary in summaries):
            units += ", both targets and distractors"
        if draws(cube).any():
            units += ", and over the draws of training lights"
        yield self._citing(
            f"Intervals (95%) rest on the jackknife over {units} ({{Efron & Tibshirani, 1993}}), "
            "with Student's t; for proportions they are Wilson's, at each end's effective number "
            "of trials."
        )
        pooled = f"pooled over seeds {listed(seeds)}" if len(seeds) > 1 else f"with seed {seeds[0]}"
        yield f"The simulation used facesim {cube.attrs.get('facesim_version', '')}, {pooled}."

    def _group(self, group: str, omitted: Sequence[str] = ()) -> str:
        nodes = [config[group] for config in self._configs if group in config]
        return self._described(group, [{k: n[k] for k in n if k not in omitted} for n in nodes])

    def _described(self, group: str, nodes: Sequence[Node]) -> str:
        """Each class among the nodes with its settings, as alternatives."""
        options, classes = self._words[group]["options"], []
        for target, own in _grouped(nodes, _class_of).items():
            found = [options[name] for name in _names(target) if name in options]
            text = self._citing(found[0]) if found else target
            of_class = self._words[group].get("of", {})
            special: Node = next((of_class[n] for n in _names(target) if n in of_class), {})
            phrases = {**special, **self._words[group]["keys"], **special} if found else {}
            if settings := listed(list(self._settings(phrases, own, special))):
                text += f" with {settings}" if group in _BRIEF else f", with {settings}"
            classes.append(text)
        return "; or ".join(classes)

    def _settings(
        self, phrases: Mapping[str, str], nodes: Sequence[Node], zero_counts: Container[str]
    ) -> Iterable[str]:
        keys = [key for node in nodes for key in node if key != "_target_"]
        worded = [phrase.partition("=")[0] for phrase in phrases]
        for key in dict.fromkeys([*(key for key in worded if key in keys), *keys]):
            needs = self._words["needs"].get(key)
            values = {_spelt(key, n.get(key)): n.get(key) for n in nodes if n.get(needs, True)}
            own = [phrases[f"{key}={text}"] for text in values if f"{key}={text}" in phrases]
            rest = [text for text in values if f"{key}={text}" not in phrases]
            if len(values) > 1 and not all(own):  # a silent default is spelt out among others
                own, rest = [], list(values)
            zero_is_off = key in phrases and key not in zero_counts
            if rest and (len(values) > 1 or not phrases or _is_on(values[rest[0]], zero_is_off)):
                if key not in phrases or set(rest) & {"null", "false"}:
                    own += [] if phrases.get(key) == "" else [f"{key} = {listed(rest, 'or')}"]
                else:
                    own.append(phrases[key].format(listed(rest, "or")))
            if text := listed([phrase for phrase in own if phrase], "or"):
                yield text

    def _citing(self, text: str) -> str:
        self._cited.update(re.findall(r"{(.+?)}", text))
        return text.replace("{", "").replace("}", "")


def design(cube: xr.Dataset) -> dict[str, str]:
    """How many studied faces, lights, poses and trained views a job has: "10", or "5 to 20"."""
    ran = answered(cube)
    if "target" in cube.variables:  # distractors are shown, but not studied
        ran = ran & (cube.variables["target"] | ~ran_old_new(cube))
    trained = ran.any(["face", "model"]) & _shared_training(cube)
    views = view_dims(cube)
    counts = {"trained": trained.sum(views)}
    for dim in ("face", *views):
        counts[f"{dim}s"] = ran.any([d for d in ("face", *views) if d != dim]).sum(dim)
    return {name: span(count) for name, count in counts.items()}


def _shared_training(cube: xr.Dataset) -> xr.Variable:
    """The views that all of a job's models studied, so without any one's `also_train`."""
    trained = cube["trained"].variable
    if "model" not in trained.dims:
        return trained
    in_job = trained.any([dim for dim in view_dims(cube) if dim in trained.dims])
    return (trained | ~in_job).all("model") & trained.any("model")


def _grouped(nodes: Iterable[Node], key: Callable[[Node], str]) -> dict[str, list[Node]]:
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        groups.setdefault(key(node), []).append(node)
    return groups


def _class_of(node: Node) -> str:
    """Phrases go by the class, since any number of options can be presets of one."""
    return str(node.get("_target_"))


def _names(target: str) -> tuple[str, ...]:
    """A packaged class's name in snake case, and its module's; nothing for any other class."""
    if not target.startswith("facesim."):
        return ()
    *_, module, name = target.split(".")
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower(), module


def _is_on(value: Any, zero_is_off: bool) -> bool:
    return bool(value) or (not zero_is_off and value == 0 and value is not False)


def _spelt(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, dict):
        if key == "conditions":
            return listed(list(value)) if len(value) <= _LONGEST_LIST else f"{len(value)} in all"
        return ", ".join(f"{name} {_spelt(name, item)}" for name, item in value.items())
    if isinstance(value, list):
        if len(value) > _LONGEST_LIST:
            return f"{len(value)} listed in the config"
        if key in _ANGLE_KEYS and value and not isinstance(value[0], list | str):
            return f"({', '.join(f'{angle:g}°' for angle in value)})".replace("-", "−")
        return listed([_spelt(key, item) for item in value])
    if isinstance(value, int | float):
        return labels.text(value).replace("-", "−")
    # A path's folders say nothing of the method. This class reads both kinds of separator.
    return PureWindowsPath(value).name if key == "path" else labels.text(value)

"""A run's settings as typed objects, built from a composed config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from facesim.capture.room import RIG
from facesim.capture.settings import Capture
from facesim.config.compose import Composer, Config, options_with
from facesim.config.general import General
from facesim.config.schema import build, checked, find, parameters
from facesim.config.user_code import digests_of, import_from
from facesim.errors import InputError, suggest
from facesim.images.base import ImageSet
from facesim.images.photographed import Photographed
from facesim.images.rendered import Rendered
from facesim.images.stand_ins import stand_ins
from facesim.io.digest import package_digest
from facesim.lights.base import LightSet, Stage
from facesim.models.base import Model
from facesim.normalizers.base import Normalizer
from facesim.renderers.scene import Renderer
from facesim.splits.base import Split
from facesim.splits.by_light import AlsoTrain
from facesim.tasks.base import Task
from facesim.views.camera import CameraSettings
from facesim.views.expressions import ExpressionSet
from facesim.views.poses import PoseSet
from facesim.views.table import Views

# The groups that photographs bring with them, and the options that stand for "not chosen".
_RENDERING = {
    "lights": "harvard",
    "poses": "frontal",
    "expressions": "neutral",
    "renderer": "native",
    "capture": "ideal",
}
_OPTICS = ("samples", "pivot", "distance", "jitter", "cutout", "depth")  # for rendering alone


@dataclass(frozen=True, eq=False)
class Settings:
    general: General
    faces: Any  # a HeadSource or a PhotoSource
    lights: LightSet
    poses: PoseSet
    expressions: ExpressionSet
    camera: CameraSettings
    renderer: Renderer
    capture: Capture
    split: Split
    normalizer: Normalizer
    task: Task
    models: Mapping[str, Model]
    also_train: Mapping[str, AlsoTrain]  # by model
    config: Config  # all of the above as plain data, defaults included
    code: Mapping[str, str]  # by key, digests of the users' code and files that it names
    source: tuple[Config, str | None]  # the arguments of `settings_of`

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds its own, since a user's objects may not survive pickling."""
        return settings_of, self.source

    def digests(self, images: ImageSet) -> dict[str, str]:
        """Of all that decides the result beside the config: facesim, users' code, and data."""
        own = package_digest("facesim", "facesim.conf", "facesim.renderers")
        read = images.digest
        faces = {"faces": read} if read else digests_of(self.config["faces"], "faces")
        return {"facesim": own, **faces, **self.code}

    def image_set(self) -> ImageSet:
        """The faces under every pose and light, the task's distractors included."""
        source, seed = self.faces, self.general.seed
        if self.task.distractors and getattr(source, "count", None):
            source = replace(source, count=source.count + self.task.distractors)
        if hasattr(source, "photographs"):
            real = self._as_asked(Photographed.of(source.photographs(self.camera), seed))
            if self.general.shown != "renders":
                return real
            from facesim.faces.builtin import Builtin  # late, as it loads numba

            heads = Builtin(count=len(real.faces)).heads(seed)
            images = stand_ins(real, heads, self.renderer, self.capture, seed)
        else:
            poses, lights, heads = self.poses.poses(), self.lights.lights(seed), source.heads(seed)
            views = Views.of(poses, lights, **self.expressions.states(heads.rig))
            images = Rendered.of(heads, views, self.camera, self.renderer, seed, self.capture)
        code = {key: own for key, own in self.code.items() if key.startswith("renderer.")}
        return images.cached(self.config["renderer"] | code) if self.general.cache else images

    def _as_asked(self, photographs: Photographed) -> Photographed:
        """Photographs bring their own views, so any that are set must be those."""
        asked = {
            "lights": self.lights.lights(self.general.seed).labels,
            "poses": self.poses.poses().labels,
            "expressions": self.expressions.labels(),
        }
        for group in sorted(asked.keys() & self.config.keys()):
            if odd := set(asked[group]) ^ set(photographs.views.labels_of(group.removesuffix("s"))):
                raise InputError(f"These are photographs: {group} cannot be set to other than "
                                 f"their own, and only one of the two has {min(odd)}.")  # fmt: skip
        return photographs


GROUPS = (
    "faces",
    "lights",
    "poses",
    "expressions",
    "camera",
    "renderer",
    "capture",
    "split",
    "normalizer",
    "task",
)


def settings_from(overrides: Sequence[str], config_dir: str | None = None) -> Settings:
    return settings_of(Composer(config_dir).single(overrides), config_dir)


def settings_of(config: Config, config_dir: str | None = None) -> Settings:
    """Checks a composed config. This imports its `_target_`s, so it is not for stored ones."""
    known = {*GROUPS, "models", "experiment", *General.__dataclass_fields__}
    if unknown := sorted(map(str, config.keys() - known - {"choices", "typed"})):
        raise InputError(f"{unknown[0]} is not a key or a group. {suggest(unknown[0], known)}")
    if missing := [group for group in GROUPS if group not in config]:
        raise InputError(f"{missing[0]} cannot be left out: choose one of its options.")
    import_from(config_dir, config)
    general = checked(
        General, {k: config[k] for k in General.__dataclass_fields__ if k in config}, ""
    )
    resolved = {"choices": dict(config["choices"]), **general, "models": {}}
    parts, weights = {}, {}
    models, also_train = dict[str, Model](), dict[str, AlsoTrain]()
    for group in GROUPS:
        _check_owner(config, group)
        parts[group], resolved[group] = build(config[group], group)
    if getattr(parts["lights"], "is_the_room", False):
        parts["capture"], resolved["capture"] = build(_without_rig(config), "capture")
    for label, node in config["models"].items():
        key, own = f"models.{label}", dict(node)
        extra = own.pop("also_train", None) or {}
        further = AlsoTrain(**checked(AlsoTrain, extra, f"{key}.also_train."))
        model, filled = build(own, key)
        made = {label: model}
        if not own["_target_"].startswith("facesim."):
            from facesim.models.trial import try_model  # which loads numba

            try_model(model, key)
        elif hasattr(model, "expand"):
            found = model.expand(general["cache"])
            made = {f"{label}.{part}" if part else label: one for part, one in found.models.items()}
            filled |= found.settings
            weights[f"{key}.name"] = filled["digest"]
        models |= made
        also_train |= dict.fromkeys(made, further)
        resolved["models"][label] = filled | ({"also_train": extra} if extra else {})
    if hasattr(parts["faces"], "photographs"):
        _drop_rendering(config, resolved)
        parts["faces"] = _reframed(parts["faces"], config)
        _refuse_optics(config, parts["faces"])
        resolved["camera"] |= getattr(parts["faces"], "own_camera", dict)()
    elif general["shown"]:
        raise InputError("experiment=validity and shown need photographs: add faces=photos "
                         "faces.path=FOLDER, or faces=yaleb.")  # fmt: skip
    nodes = {group: resolved[group] for group in GROUPS if group in resolved}
    nodes["faces"] = {"_target_": nodes["faces"]["_target_"]}  # the image set digests its files
    nodes |= {f"models.{label}": node for label, node in resolved["models"].items()}
    code = {name: value for key in nodes for name, value in digests_of(nodes[key], key).items()}
    rest: Config = {"config": resolved, "code": code | weights, "source": (config, config_dir)}
    return Settings(General(**general), **parts, models=models, also_train=also_train, **rest)


def _check_owner(config: Config, group: str) -> None:
    """Names the options that have a key which the chosen one lacks."""
    node = config[group]
    if not isinstance(node, Mapping) or "_target_" not in node:
        return
    for key in node.keys() - parameters(find(node["_target_"], group)).keys() - {"_target_"}:
        if owners := options_with(group, key):
            chosen = f"{group}={config['choices'][group]}"
            raise InputError(f"{group}.{key} is not a key of {chosen}. It belongs to "
                             f"{', '.join(f'{group}={name}' for name in owners)}.")  # fmt: skip


def _without_rig(config: Config) -> Config:
    """The capture without the lamps and room that its option brings. Typed keys stay."""
    if config["choices"]["capture"] == "ideal":  # which brings none
        return dict(config["capture"])
    brought = {key for key in RIG if f"capture.{key}" not in config.get("typed", ())}
    return {key: value for key, value in config["capture"].items() if key not in brought}


def _drop_rendering(config: Config, resolved: Config) -> None:
    """Refuses settings that photographs would ignore, and keeps unset groups out of the config."""
    choices = resolved["choices"]
    for group, default in _RENDERING.items():
        is_default = choices[group] == default and len(config[group]) == 1
        if resolved["shown"] and group in ("renderer", "capture"):  # they are for the stand-ins
            if resolved["shown"] == "photographs":
                del choices[group], resolved[group]
        elif is_default and group not in config.get("typed", ()):
            del choices[group], resolved[group]
        elif group in ("renderer", "capture") or config[group].keys() & parameters(Stage).keys():
            raise InputError(f"faces={choices['faces']} are photographs: {group} cannot be set.")


def _reframed(faces: Any, config: Config) -> Any:
    """Choosing a camera replaces the frame that photographs have, as setting its keys does."""
    if "camera" not in config.get("typed", ()) or not hasattr(faces, "reframe"):
        return faces
    return replace(faces, reframe=(*faces.reframe, "width", "aperture"))


def _refuse_optics(config: Config, faces: Any) -> None:
    """These were fixed when the pictures were taken. A database's own values may be repeated."""
    camera, typed = config["camera"], config.get("typed", ())
    for key in sorted(camera.keys() & _OPTICS):
        # A file may spell out the defaults, and camera=head brings a pivot unasked.
        is_preset = key == "pivot" and config["choices"]["camera"] == "head"
        if f"camera.{key}" not in typed and (
            is_preset or camera[key] == getattr(CameraSettings, key)
        ):
            continue
        own = replace(faces, reframe=()).own_camera() if hasattr(faces, "reframe") else {}
        if key not in own or own[key] != camera[key]:
            raise InputError(f"camera.{key} cannot be set for photographs.")

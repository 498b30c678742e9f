"""Hydra composition: overrides in, a plain nested dict out."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from inspect import Parameter
from io import StringIO
from pathlib import Path
from typing import Any, cast

import hydra
import msgspec
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facesim.config.general import IMAGE_KEYS, General
from facesim.config.overrides import for_hydra, key_of, parse, sweep_of, text_of
from facesim.config.schema import find, parameters
from facesim.config.user_code import import_from
from facesim.config.user_files import UserFiles, read_yaml
from facesim.errors import InputError, suggest
from facesim.io.files import existing

Config = dict[str, Any]

PACKAGED = Path(import_module("facesim.conf").__path__[0])
_SHELL = r"\$\{[A-Z_]+\b"


def _if_photographs(then: Any, otherwise: Any, *, _root_: DictConfig) -> Any:
    """${if_photographs:A,B}, for an experiment that does more when `faces` are photographs."""
    target = OmegaConf.select(_root_, "faces._target_")
    return then if target and hasattr(find(target, "faces"), "photographs") else otherwise


OmegaConf.register_new_resolver("if_photographs", _if_photographs, replace=True)


def options(config_dir: str | None = None) -> dict[str, dict[str, Path]]:
    """The file of every option of every group, the user's included."""
    found: dict[str, dict[str, Path]] = {}
    for folder in [PACKAGED, *([existing(config_dir, "--config-dir")] if config_dir else [])]:
        for file in sorted(folder.glob("*/[!.]*.[yY]*[lL]")):
            if file.parent.name == "hydra":
                continue
            if file.suffix != ".yaml":
                if file.parent.name in found:
                    raise InputError(f"Rename {file} to {file.stem}.yaml: Hydra reads no other.")
                continue
            group = found.setdefault(file.parent.name, {})
            if file.stem in group and not file.samefile(group[file.stem]):
                raise InputError(f"{file} has the name of a packaged option: rename it.")
            group[file.stem] = file
    return found


def options_with(group: str, key: str) -> list[str]:
    """The packaged options that have this key, but for presets of it if any leaves it open."""
    files = options()[group].items()
    nodes = {name: yaml.safe_load(file.read_bytes()) or {} for name, file in files}
    having = [
        name
        for name, node in nodes.items()
        if "_target_" in node and key in parameters(find(node["_target_"], group))
    ]
    return [name for name in having if key not in nodes[name]] or having


@dataclass(frozen=True)
class CommandKeys:
    """What a config says of its command, which can be read before a sweep has its values."""

    experiment: str | None
    params: dict[str, str]  # the sweep in hydra.sweeper.params
    multirun: bool  # hydra.mode=MULTIRUN
    launcher: str  # the choice of hydra/launcher
    launcher_keys: Config


@dataclass(frozen=True)
class Composed(CommandKeys):
    config: Config  # with the chosen option of each group under "choices"


class Composer:
    """Composes any number of configs from the packaged files and those in a user's folder.

    `config_name` is a file of the user's that takes the place of conf/config.yaml.
    """

    def __init__(self, config_dir: str | None = None, config_name: str | None = None) -> None:
        self.groups, self.config_dir = options(config_dir), config_dir
        self._name, self._search = "config", []
        if config_name:
            name = config_name.removesuffix(".yaml")
            if not (config_dir and Path(config_dir, f"{name}.yaml").expanduser().is_file()):
                raise InputError(f"--config-name needs {name}.yaml in the folder of --config-dir.")
            if (PACKAGED / f"{name}.yaml").exists():
                raise InputError(f"{name}.yaml has the name of a packaged file: rename it.")
            # Hydra would not look for a primary config in the user's folder.
            self._name = f"facesim_{name}"
            ConfigStore.instance().store(self._name, {"defaults": [f"{name}@_global_"]})
        if config_dir:
            folder = f"{UserFiles.scheme()}://{Path(config_dir).expanduser().resolve()}"
            self._search = [
                f"hydra.searchpath=[{QuotedString(folder, Quote.single).with_quotes()}]"
            ]
        import_from(config_dir)
        self._merged: dict[tuple[str, ...], DictConfig] = {}
        self._answers: Config = defaultdict(dict)  # of ${now:…} and its kin, for all the jobs

    def __call__(self, overrides: Sequence[str]) -> Composed:
        with _short_errors():
            composed = self._composed(overrides)
            declared = self._declared(composed)
            return Composed(**vars(declared), config=self._read(composed, overrides, declared))

    def declared(self, overrides: Sequence[str]) -> CommandKeys:
        with _short_errors():
            return self._declared(self._composed(overrides))

    def _composed(self, overrides: Sequence[str]) -> DictConfig:
        """Hydra merges the files once for each choice of options, since that is slow."""
        spelt = _with_one_model_list([for_hydra(override, self.groups) for override in overrides])
        chosen = tuple(text for text in spelt if not text.startswith("++"))
        if chosen not in self._merged:
            with _own_hydra():
                merged = hydra.compose(self._name, [*self._search, *chosen], True)
            OmegaConf.set_struct(merged, False)
            for unused in ("hydra_logging", "job_logging"):  # slow to copy
                merged.hydra[unused] = {}
            self._merged[chosen] = merged
        composed = deepcopy(self._merged[chosen])
        for value in (parse(text) for text in spelt if text.startswith("++")):
            OmegaConf.update(composed, value.key_or_group, value.value(), force_add=True)
        return composed

    def _declared(self, composed: DictConfig) -> CommandKeys:
        own, choices = composed.hydra, composed.hydra.runtime.choices
        own.sweep.dir = r"\${hydra.sweep.dir}"  # the run's folder, which is not known yet
        keys = cast(Config, OmegaConf.to_container(own.launcher))
        # In the lines of `setup`, ${NAME} is the shell's.
        for_shell = {
            key: keys.pop(key) for key in ["setup"] if re.search(_SHELL, str(keys.get(key)))
        }
        self._fill(keys, "hydra.launcher.", composed)
        params = _plain(own.sweeper.params) if own.sweeper.params else {}
        return CommandKeys(
            choices.get("experiment"),
            {key: text_of(value) for key, value in params.items()},
            own.mode == hydra.types.RunMode.MULTIRUN,
            choices["hydra/launcher"],
            keys | for_shell,
        )

    def _fill(self, node: Config, path: str, composed: DictConfig) -> None:
        """Fills in each ${…} of this part of the config. It may name a key left at its default."""
        for key, value in node.items():
            if isinstance(value, dict):
                self._fill(value, f"{path}{key}.", composed)
            elif "${" in str(value):
                # ${oc.dict.keys:…} asks which keys were written, so it must not see the defaults.
                as_written = "oc.dict" in str(value) or "${hydra." in str(value)
                source = composed if as_written else _with_defaults(composed)
                OmegaConf.set_cache(source, self._answers)
                with _as_hydra_config(composed):
                    found = OmegaConf.select(source, f"{path}{key}")
                    node[key] = _plain(found) if OmegaConf.is_config(found) else found
                self._answers |= OmegaConf.get_cache(source)

    def _read(
        self, composed: DictConfig, overrides: Sequence[str], declared: CommandKeys
    ) -> Config:
        self._fill(config := _written(composed), "", composed)
        if "choices" in config:
            raise InputError("choices is not a key: choose an option with GROUP=OPTION.")
        if "typed" in config:
            raise InputError("typed is not a key or a group.")
        if "experiment" in config:
            raise InputError("experiment has no keys: an experiment's file sets top-level ones.")
        choices = composed.hydra.runtime.choices
        if "faces" not in choices and self._name != "config":
            raise InputError(
                "The file of --config-name must begin with `defaults: [config, _self_]`."
            )
        config["choices"] = {g: choices[g] for g in self.groups if g in choices and g != "models"}
        listed = [*overrides, *(f"{key}=" for key in declared.params if key == "models")]
        config["models"] = _models(config.get("models") or {}, self.groups["models"], listed)
        # A default that was typed is a request too, which a face source may have to refuse.
        typed = {key_of(own) for own in overrides if not own.startswith("~")}
        config["typed"] = sorted(key for key in typed if key.partition(".")[0] in IMAGE_KEYS)
        return config

    def single(self, overrides: Sequence[str]) -> Config:
        """For a command that makes one set of images.

        An experiment's sweep is refused if it varies the images, and left out if it does not.
        """
        if any(key_of(override).startswith("hydra") for override in overrides):
            raise InputError("hydra/launcher and hydra's keys are for facesim run.")
        given = {key_of(override) for override in overrides} - {"experiment"}
        fixed = []
        for key, value in self.declared(overrides).params.items():
            if key_of(key) in given:
                continue
            if sweep_of(f"{key}={value}", self.groups) is None:
                fixed.append(f"{key}={value}")
            elif key_of(key).partition(".")[0] in (*IMAGE_KEYS, "experiment"):
                raise InputError(f"This experiment sweeps {key}={value}: choose one with {key}=….")
        return self([*fixed, *overrides]).config

    def info(self, topic: str, overrides: Sequence[str]) -> str:
        """Hydra's own account of its search path, plug-ins and defaults, but for swept keys."""
        fixed = [text for text in overrides if not sweep_of(text, self.groups)]
        spelt = _with_one_model_list([for_hydra(override, self.groups) for override in fixed])
        root = logging.getLogger()  # which Hydra turns into a printer of debugging messages
        level, handlers = root.level, list(root.handlers)
        try:
            with _short_errors(), _own_hydra() as own, redirect_stdout(StringIO()) as printed:
                own.show_info(topic, self._name, [*self._search, *spelt])
            return printed.getvalue()
        finally:
            root.setLevel(level)
            root.handlers = handlers


@contextmanager
def _own_hydra() -> Iterator[Any]:
    """Hydra with facesim's configs. A calling program's own Hydra is put back afterwards."""
    theirs, base = GlobalHydra.instance().hydra, hydra.version.getbase()
    GlobalHydra.instance().clear()
    Plugins.instance().register(UserFiles)
    try:
        with hydra.initialize_config_module("facesim.conf", "facesim", version_base="1.3"):
            yield GlobalHydra.instance().hydra
    finally:
        if theirs:
            GlobalHydra.instance().initialize(theirs)
            hydra.version.setbase(str(base))


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        if "hydra/launcher/submitit" in str(error) and not find_spec("submitit"):
            raise InputError('This launcher needs an extra: pip install ".[slurm]".') from None
        raise InputError(" ".join(" ".join(str(error).splitlines()[:4]).split())) from None


def _with_one_model_list(spelt: list[str]) -> list[str]:
    """Hydra would let models=[…] replace what +models= appends, even if that comes after it."""
    lists = [text for text in spelt if text.lstrip("+").startswith("models=")]
    if len(lists) < 2 or all(text.startswith("+") for text in lists):
        return spelt
    names = ",".join(text.partition("=")[2].strip("[]") for text in lists)
    return [f"models=[{names}]", *(text for text in spelt if text not in lists)]


def _written(composed: DictConfig) -> Config:
    """The settings without Hydra's own, and with each ${…} as it stands."""
    own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    return cast(Config, OmegaConf.to_container(own))


@contextmanager
def _as_hydra_config(composed: DictConfig) -> Iterator[None]:
    """For ${hydra:runtime.cwd} and its kin."""
    theirs, HydraConfig.instance().cfg = HydraConfig.instance().cfg, cast(Any, composed)
    try:
        yield
    finally:
        HydraConfig.instance().cfg = theirs


def _with_defaults(composed: DictConfig) -> Any:
    def defaults(node: Any, target: Any = None) -> Config:
        if not isinstance(node, dict):
            return {}
        target = target or ("_target_" in node and find(node["_target_"], "_target_"))
        own = {k: v for k, (_, v) in parameters(target).items()} if target else {}
        own = {key: msgspec.to_builtins(v) for key, v in own.items() if v is not Parameter.empty}
        return own | {key: defaults(v) for key, v in node.items() if isinstance(v, dict)}

    return OmegaConf.merge(defaults(_written(composed), General), composed)


def _plain(node: Any) -> Config:
    return cast(Config, OmegaConf.to_container(node, resolve=True))


def _models(nodes: Config, known: dict[str, Path], overrides: Sequence[str]) -> Config:
    """Fills in each copy's `base`, and refuses keys for a model that is not in the list.

    A list that was typed replaces an experiment's, along with what that sets for the others.
    """
    replaced = any(override.startswith(("models=", "~models=")) for override in overrides)
    models = {}
    for label, node in nodes.items():
        if not isinstance(node, dict) or label == "_target_":
            raise InputError(f"models.{label}: a model's keys go under its name.")
        if (base := node.pop("base", None)) is not None:
            if base not in known:
                raise InputError(f"models.{label}.base={base} is no model. {suggest(base, known)}")
            if not isinstance(own := _plain(read_yaml(known[base])).get(base), dict):
                raise InputError(f"{known[base]} is a base, so its keys must go under `{base}:`.")
            node = own | node
        typed = any(override.lstrip("+").startswith(f"models.{label}.") for override in overrides)
        if "_target_" in node:
            models[label] = node
        elif label not in known:
            raise InputError(f"models.{label} is no model and has no base. {suggest(label, known)}")
        elif typed or not replaced:
            raise InputError(f"models.{label} is set, but {label} is not in models=[…].")
    if not models:
        raise InputError("models is empty: name at least one, as in models=[cone].")
    return models

"""From overrides to the list of jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from facesim.compute import threads
from facesim.config.compose import CommandKeys, Composed, Composer, Config
from facesim.config.general import MACHINE_KEYS
from facesim.config.overrides import Label, check_count, key_of, sweep_of, text_of
from facesim.cube.record import Record, folder_name, spelt
from facesim.errors import InputError
from facesim.jobs.job import Job, LastImages, image_key, require_room_for_many
from facesim.jobs.launch import Launcher
from facesim.jobs.settings import Settings, settings_of
from facesim.jobs.size import require_room

Point = dict[str, Label]  # a job's value of each swept key


@dataclass(frozen=True, eq=False)
class Plan:
    """A command's jobs, checked as far as they can be without rendering. One job has no labels."""

    jobs: list[Job]
    experiment: str | None  # as the user chose it, even if it sweeps others
    launcher: Launcher
    images: LastImages

    @cached_property
    def record(self) -> Record:
        return Record(self.experiment, [job.record for job in self.jobs])

    @property
    def out(self) -> Path | None:
        out = self.jobs[0].settings.general.out
        return Path(out).expanduser() if out else None

    @property
    def is_sweep(self) -> bool:
        return bool(self.jobs[0].record.labels)

    def require_room(self, folder: Path | None) -> None:
        require_room([job.size for job in self.jobs], folder, self.launcher.queue != "slurm")


def plan_of(overrides: Sequence[str], composer: Composer, sweep: bool = True) -> Plan:
    """Builds every job. Without `sweep`, only the config can start a sweep."""
    points, configs, shared = expanded(overrides, composer, sweep)
    everyone = [settings_of(own.config, composer.config_dir) for own in configs]
    if len({settings.general.out for settings in everyone}) > 1:
        raise InputError("out differs between the jobs, but a sweep has one folder.")
    chosen: Sequence[CommandKeys] = [own for own in configs if own.launcher != "auto"] or configs
    if shared.launcher != "auto":
        chosen = [shared]
    if len({own.launcher for own in chosen}) > 1:
        raise InputError("These experiments choose different launchers: add hydra/launcher=….")
    launcher = Launcher(chosen[0].launcher, chosen[0].launcher_keys, everyone[0].general.jobs)
    labels, images = _labels(points, [settings.config for settings in everyone]), LastImages()

    def built(index: int, settings: Settings) -> Job:
        own, number = labels[index], str(index).zfill(len(str(len(labels) - 1)))
        try:
            if launcher.queue != "slurm":
                require_room_for_many(settings)
            name = folder_name(number, own) if own else ""
            return Job.of(settings, images.of(settings), own, name)
        except InputError as error:
            raise InputError(f"With {spelt(own, ' ')}: {error}" if own else str(error)) from None

    by_images = sorted(enumerate(everyone), key=lambda job: image_key(job[1]))
    with threads.limited(launcher.cores):  # for reading the user's meshes
        jobs = {index: built(index, settings) for index, settings in by_images}
    lists_experiments = any(
        key_of(o) == "experiment" and sweep_of(o, composer.groups) for o in overrides
    )
    experiment = None if lists_experiments else shared.experiment
    return Plan([jobs[index] for index in sorted(jobs)], experiment, launcher, images)


def expanded(
    overrides: Sequence[str], composer: Composer, sweep: bool
) -> tuple[list[Point], list[Composed], CommandKeys]:
    """Each job's swept values and its config; and what the unswept overrides declare."""
    typed = {_slot(override): override for override in overrides}
    lists = [key for key, override in typed.items() if sweep_of(override, composer.groups)]
    # What ~ deletes may be there only once the swept options are chosen.
    unswept = [text for key, text in typed.items() if key not in lists and key[0] != "~"]
    shared = composer.declared(unswept)
    if lists and not (sweep or shared.multirun) and ("models" in lists or not shared.params):
        hint = "write models=[…] to run them together, or " if lists[0] == "models" else ""
        raise InputError(f"{typed[lists[0]]} gives several values: {hint}add -m to sweep them.")
    points, configs = [], []
    for point, composed in _expand(composer, typed, {}, ()):
        points.append(point)
        configs.append(composed)
        check_count(len(configs))
    return points, configs, shared


def _slot(override: str) -> str:
    """A later override replaces an earlier one of the same key, unless it appends or deletes."""
    if override.startswith("+models=") and sweep_of(override, {}):
        return "+models"
    return override if override.startswith(("~", "+models=")) else key_of(override)


def _expand(
    composer: Composer, overrides: dict[str, str], point: Point, outer: tuple[str, ...]
) -> Iterator[tuple[Point, Composed]]:
    """The jobs of these overrides (by key), and of the sweeps that their experiments declare."""
    axes = {key: values for key, o in overrides.items() if (values := sweep_of(o, composer.groups))}
    for key, values in axes.items():
        if key in MACHINE_KEYS or key.startswith("hydra"):
            raise InputError(f"{key} cannot be swept: it does not change the result.")
        if len({label for label, _ in values}) < len(values):
            raise InputError(f"{overrides[key]} gives a value twice.")
    check_count(prod(map(len, axes.values())))
    for chosen in product(*axes.values()):
        here = point | {key_of(key): label for key, (label, _) in zip(axes, chosen, strict=True)}
        fixed = overrides | {key: text for key, (_, text) in zip(axes, chosen, strict=True)}
        params = composer.declared(list(fixed.values())).params
        declared = {_slot(f"{key}={value}"): f"{key}={value}" for key, value in params.items()}
        if "experiment" in declared:
            if "experiment" not in fixed:
                raise InputError("Only an experiment's file can sweep experiments.")
            _check_bare(composer, fixed["experiment"], outer)
            inner = declared | fixed | {"experiment": declared["experiment"]}
            yield from _expand(composer, inner, here, (*outer, fixed["experiment"]))
        elif declared.keys() - fixed.keys():
            yield from _expand(composer, declared | fixed, here, outer)
        else:
            yield here, composer(list(fixed.values()))


def _check_bare(composer: Composer, experiment: str, outer: tuple[str, ...]) -> None:
    """An experiment that sweeps others gives way to them, so settings of its own would be lost."""
    if experiment in outer:
        raise InputError(f"{experiment} sweeps itself.")
    own, plain = (composer(chosen).config for chosen in ([experiment], []))
    for key in own:
        if key != "choices" and own[key] != plain.get(key):
            raise InputError(f"{experiment} sweeps other experiments, which would not get its "
                             f"{key}: set that under hydra.sweeper.params.")  # fmt: skip


def _labels(points: list[Point], configs: list[Config]) -> list[Point]:
    """Each job's label on every dimension. A dimension holds numbers, or booleans, or text."""
    labels: list[Point] = [{} for _ in points]
    for key in dict.fromkeys(key for point in points for key in point):
        values = [
            p[key] if key in p else _setting(c, key) for p, c in zip(points, configs, strict=True)
        ]
        kinds = set(map(type, values))
        for own, value in zip(labels, values, strict=True):
            mixed = float(value) if kinds == {int, float} else text_of(value)
            own[key.replace(".", "_")] = value if len(kinds) == 1 else mixed
    if len({tuple(own.values()) for own in labels}) < len(labels):
        raise InputError("These experiments lead to the same job twice: list each one once.")
    return labels


def _setting(config: Config, key: str) -> Label:
    """The label of a job for a key that only other experiments of its sweep vary."""
    if key == "models":
        return f"[{','.join(config[key])}]"
    value: Any = config
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    value = config["choices"].get(key, value)
    return value if isinstance(value, Label) else text_of(value)

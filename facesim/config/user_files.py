"""The YAML files in a user's --config-dir, as a source of configs for Hydra."""

import re
from pathlib import Path

import yaml
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, ListConfig, OmegaConf

from facesim.config.overrides import check_hydra_key
from facesim.errors import InputError


class UserFiles(ConfigSource):
    """As Hydra's own file source, but for what that would misread without a word."""

    @staticmethod
    def scheme() -> str:
        return "facesim"

    def load_config(self, config_path: str) -> ConfigResult:
        file = self._file(config_path)
        config, text = read_yaml(file), file.read_text(encoding="utf-8-sig")
        keys = OmegaConf.to_container(config)
        if not isinstance(keys, dict):
            raise InputError(f"{file} must hold keys and their values, not a list.")
        for key, value in (keys.get("hydra") or {}).items():
            for inner in value if isinstance(value, dict) else [""]:
                check_hydra_key(f"hydra.{key}.{inner}".rstrip("."))
        for entry in keys.get("defaults") or ():
            if isinstance(entry, dict):
                for group in entry:
                    check_hydra_key(group.split()[-1].lstrip("/"))
        # Hydra reads this comment on the first line only, and an experiment is useless without it.
        stated = re.search(r"(?m)^#\s*@package\s+(\S+)", text)
        usual = "_global_" if config_path.startswith("experiment/") else None
        header = {"package": stated[1] if stated else usual}
        return ConfigResult(self.provider, self.full_path(), config, header)

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file()

    def available(self) -> bool:
        return self.is_group("")

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        folder = Path(self.path, config_path)
        groups = [each.name for each in folder.glob("[!._]*") if each.is_dir()]
        configs = [each.stem for each in folder.glob("[!.]*.yaml")]
        by_kind = {ObjectType.GROUP: groups, ObjectType.CONFIG: configs, None: groups + configs}
        return sorted(set(by_kind[results_filter]))

    def _file(self, config_path: str) -> Path:
        return Path(self.path, f"{config_path.removesuffix('.yaml')}.yaml")


def read_yaml(file: Path) -> DictConfig | ListConfig:
    try:
        return OmegaConf.create(_with_decimal_numbers(file.read_text(encoding="utf-8-sig")))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{file}{line}: {error.problem}.") from None


def _with_decimal_numbers(text: str) -> str:
    """YAML 1.1 reads the angle 045 as octal 37, and the time 1:30 as 90."""
    for token in reversed([*yaml.scan(text)]):
        if isinstance(token, yaml.ScalarToken) and token.plain:
            meant = re.sub(r"^([-+]?)0+(\d+)$", r"\1\2", token.value)
            meant = re.sub(r"^\d+(:\d\d?)+$", r"'\g<0>'", meant)
            if meant != token.value:
                text = text[: token.start_mark.index] + meant + text[token.end_mark.index :]
    return text

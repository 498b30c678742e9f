"""Tab completion, asked for as in any Hydra program: `eval "$(facesim -sc install=bash)"`.

Hydra's own knows only the keys that are written in YAML files, and ours are in the schemas.
"""

import os
import re
from collections.abc import Iterable

from facesim.config.general import General
from facesim.config.reference import defaults, groups, keys_of, keys_of_option
from facesim.config.user_code import import_from
from facesim.errors import InputError, suggest

_BASH = "complete -o nospace -o default -C 'facesim -sc query=bash --' facesim"
_SCRIPTS = {
    "install=bash": _BASH,
    "install=zsh": f"autoload -Uz bashcompinit && bashcompinit\n{_BASH.replace('=bash', '=zsh')}",
    "install=fish": "complete -c facesim -a '(COMP_LINE=(commandline -cp) facesim -sc query=fish)'",
    "uninstall=bash": "complete -r facesim",
    "uninstall=zsh": "compdef -d facesim",
    "uninstall=fish": "complete -e -c facesim",
}


def completion(request: str, commands: Iterable[str]) -> str:
    """The shell's script, or for `query=SHELL`, a line for each way to go on with $COMP_LINE."""
    if request in _SCRIPTS:
        return _SCRIPTS[request]
    if not request.startswith("query="):
        raise InputError(f"-sc {request} is not known. {suggest(request, _SCRIPTS)}")
    line = os.environ.get("COMP_LINE", "")
    line = line[: int(os.environ.get("COMP_POINT", len(line)))]
    *before, word = line.split(" ")
    found = _overrides(line, word) if len(before) > 1 else [f"{name} " for name in commands]
    # bash takes = for the start of a new word.
    typed = word.rfind("=") + 1 if request.startswith("query=bash") else 0
    return "\n".join(sorted(each[typed:] for each in found if each.startswith(word)))


def _overrides(line: str, word: str) -> list[str]:
    folder = re.search(r"(?:--config-dir|-cd)[ =](\S+) ", line)
    known, chosen = groups(folder and folder[1]), defaults()
    import_from(folder and folder[1])
    group, equals, value = word.partition("=")
    if equals:
        begun = value[: max(value.rfind(","), value.rfind("[")) + 1]
        return [f"{group}={begun}{name}" for name in known.get(group, ())]
    found = [f"{name}=" for name in (*known, *(key.name for key in keys_of(General)))]
    if (group := word.partition(".")[0]) in known:
        typed = re.findall(rf" {group}=\[?([\w,]+)", line)
        for name in set(typed[-1].split(",") if typed else chosen[group]) & known[group].keys():
            prefix = f"models.{name}" if group == "models" else group
            found += [f"{prefix}.{key.name}=" for key in keys_of_option(group, known[group][name])]
    return found

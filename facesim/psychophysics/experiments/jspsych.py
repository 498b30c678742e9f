"""A static folder that plays the lists with jsPsych: from disk, a web server, JATOS or Pavlovia."""

import json
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, PackageLoader

from facesim.errors import InputError
from facesim.io.digest import digest
from facesim.psychophysics.designs import label
from facesim.psychophysics.experiments.schedule import Schedule
from facesim.psychophysics.lists import Lists

PACKAGES = {
    "jspsych": "8.3.0",
    "@jspsych/plugin-fullscreen": "2.1.0",
    "@jspsych/plugin-html-keyboard-response": "2.2.0",
    "@jspsych/plugin-preload": "2.1.0",
    "@jspsych/plugin-virtual-chinrest": "3.1.0",
}
_SCRIPT, _STYLE = "dist/index.browser.min.js", "css/jspsych.css"
_HOSTED = "https://unpkg.com/{}@{}"  # as jsPsych's own tutorial loads them


def build(lists: Lists, participants: int, folder: Path, offline: bool) -> str:
    """Writes the experiment into a new folder, and returns the name of the file to open."""
    schedule = Schedule(lists, folder)
    (folder / "lists").mkdir()
    for participant in range(participants):
        # Scripts, because a page that is opened from disk may not fetch data files.
        text = f"window.trials = {json.dumps(schedule.rows(participant))};\n"
        (folder / "lists" / f"{label(participant)}.js").write_text(text, "ascii")
    # The browser keeps progress under this name, which more participants do not change.
    name = digest((folder / "lists" / f"{label(0)}.js").read_text("ascii"))
    settings = schedule.settings | {"name": name, "lists": participants}
    (folder / "settings.js").write_text(f"window.settings = {json.dumps(settings)};\n", "ascii")

    roots = _bundled(folder) if offline else [_HOSTED.format(*item) for item in PACKAGES.items()]
    scripts = [f"{root}/{_SCRIPT}" for root in roots]
    templates = Environment(loader=PackageLoader(__package__), autoescape=True)
    page = templates.get_template("index.html").render(
        scripts=scripts, style=f"{roots[0]}/{_STYLE}"
    )
    (folder / "index.html").write_text(page, "utf-8")
    code = files(__package__) / "templates" / "experiment.js"
    (folder / "experiment.js").write_bytes(code.read_bytes())
    return "index.html"


def _bundled(folder: Path) -> list[str]:
    """Copies what the page needs of each package, and gives their folders. Pavlovia owns lib/."""
    if not (npm := shutil.which("npm")):
        raise InputError(
            "--offline fetches jsPsych with npm, which is not installed: see nodejs.org."
        )
    wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    with TemporaryDirectory() as scratch:
        command = [npm, "install", "--prefix", scratch, *options, *wanted]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(f"npm could not fetch jsPsych:\n{done.stderr.strip()[:500]}")
        roots = [f"vendor/{name.rpartition('/')[2]}" for name in PACKAGES]
        for name, root in zip(PACKAGES, roots, strict=True):
            for file in (_SCRIPT, "package.json", *([_STYLE] if name == "jspsych" else [])):
                (folder / root / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(Path(scratch, "node_modules", name, file), folder / root / file)
    return roots

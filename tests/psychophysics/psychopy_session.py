"""Compiles a built experiment as Builder does, and takes it with real key presses in a real window.

python psychopy_session.py KEYS.json [SCREENSHOTS], in the experiment's folder and under Xvfb.
KEYS has the key for each row; "escape" leaves. The script that PsychoPy writes is not edited.
"""

import json
import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path

from PIL import ImageGrab
from psychopy import visual
from psychopy.constants import FINISHED, STARTED
from psychopy.hardware.keyboard import KeyboardDevice
from psychopy.scripts.psyexpCompile import compileScript

keys, screens = json.loads(Path(sys.argv[1]).read_text()), sys.argv[2:]
READ = "instruction_key", "sheet_key", "rest_key"
SEEN = "cross", "first_image", "first_mask", "face_image", "face_mask", "verdict_words", "end_words"
pressed, looked, flip = {}, set(), visual.Window.flip


def look(name):
    if screens and name not in looked:
        looked.add(name)
        ImageGrab.grab().save(f"{screens[0]}_{name}.png")


def accept_the_dialog():
    find = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "faces"]
    window = subprocess.check_output(find, text=True).split()[0]
    time.sleep(2)
    look("dialog")
    subprocess.run(["xdotool", "windowfocus", "--sync", window, "key", "Return"], check=True)


def press(window, key, when):
    """Again every two seconds, should the key have come too early."""
    if time.time() - pressed.get(when, 0) > 2:
        pressed[when], focus = time.time(), str(window.winHandle._window)
        subprocess.run(
            ["xdotool", "windowfocus", focus, "key", key.replace("esc", "Esc")], check=True
        )


def flip_and_watch(window, *arguments, **options):
    result = flip(window, *arguments, **options)
    frame = sys._getframe(1)
    own, row = frame.f_locals, frame.f_globals.get("trial_number")
    if not row or "end_words" not in own:
        return result
    for name in SEEN:
        if own[name].status == STARTED and min(
            own[name].size if "_ma" in name or "_im" in name else [1]
        ):
            look(name)
    for name in READ:
        if (
            own[name].status == STARTED
            and own[name] in own.get("thisExp").currentRoutine.components
        ):
            look(f"{name}{frame.f_globals['message']}")
            press(window, "space", (name, row))
    in_trial = own["thisExp"].currentRoutine is own.get("trial")
    is_seen = own["face_image"].status == FINISHED or frame.f_globals["side_by_side"]
    if in_trial and own["answer"].status == STARTED and is_seen and keys[row - 1]:
        press(window, keys[row - 1], row)
    return result


visual.Window.flip = flip_and_watch
# Psychtoolbox, the default, does not hear xdotool. The window does, but PsychoPy 2026.2 then takes
# a key's name and time together for its name.
KeyboardDevice._backend, parse = "event", KeyboardDevice.parseMessage
KeyboardDevice.parseMessage = lambda own, key: parse(own, key if isinstance(key, str) else key[0])
compileScript("experiment.psyexp", outfile="experiment.py")
threading.Thread(target=accept_the_dialog, daemon=True).start()
sys.argv = ["experiment.py"]
runpy.run_path(str(Path("experiment.py").resolve()), run_name="__main__")

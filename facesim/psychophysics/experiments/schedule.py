"""Any task's lists as one kind of row, so that each program needs only one kind of trial.

A row shows: a message and a study sheet, if it has them; a cross; a first image and a mask, in
sequential matching; the image to answer; a mask; feedback; and a blank.
"""

import shutil
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from facesim.io.digest import digest
from facesim.psychophysics.lists import ListPart, Lists
from facesim.psychophysics.material import Trial

STIMULI = "stimuli"
FEEDBACK_S = 1.2
_BREAK = "Take a short break if you like."
_GO_ON = "Press the space bar to go on."
_SHEET = "Study these faces and their names for as long as you need."
_TILE, _CAPTION, _ACROSS = 300, 56, 5  # the study sheet: pixels, pixels and faces


@dataclass(eq=False)
class Schedule:
    """Copies each picture into `folder` as rows name it, under a name that gives no answer away."""

    lists: Lists
    folder: Path
    texts: list[str] = field(default_factory=lambda: [""])  # rows name these by their places
    _copies: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        (self.folder / STIMULI).mkdir(parents=True)

    @property
    def settings(self) -> dict[str, Any]:
        """What is the same for all participants. Ask for it after their rows."""
        design, background = self.lists.design, self.lists.material.background
        return {
            "texts": self.texts,
            "prompt": self._prompt,
            "go_on": _GO_ON,
            "feedback_s": FEEDBACK_S,
            "size_cm": design.size_cm,
            "screen_cm": design.screen_cm,
            "background": background,
            "ink": self._ink,
        }

    def rows(self, participant: int) -> list[Trial]:
        """The participant's trials in order, all with the same columns. None is an empty cell."""
        design, rows = self.lists.design, []
        for part in self.lists.counted(participant):
            rows += [self._row(trial, message) for trial, message in self._announced(part)]
        distance = f"Please sit {design.distance_cm:g} cm from the screen."
        opening = design.instructions or self.lists.instructions, self._prompt, distance
        rows[0]["opening"] = self._text("\n\n".join(opening))
        if sheet := self.lists.sheet(participant):
            rows[0] |= {"sheet": self._sheet(sheet), "sheet_text": self._text(_SHEET)}
        blank = dict.fromkeys(column for row in rows for column in row)
        blank |= {"opening": 0, "sheet": None, "sheet_text": 0}
        return [blank | row | {"trial_number": number} for number, row in enumerate(rows, 1)]

    @property
    def _prompt(self) -> str:
        return "     ".join(f"{k.upper()}: {word}" for k, word in self.lists.answers.items())

    @property
    def _ink(self) -> str:
        return "#000000" if int(self.lists.material.background[3:5], 16) > 140 else "#dddddd"

    def _announced(self, part: ListPart) -> list[tuple[Trial, str]]:
        """Each trial with the message before it. Breaks cut a long part into even blocks."""
        size = ceil(len(part.trials) / ceil(len(part.trials) / self.lists.design.block))
        later = [_BREAK if k % size == 0 else "" for k in range(1, len(part.trials))]
        return list(zip(part.trials, [part.message, *later], strict=True))

    def _row(self, trial: Trial, message: str) -> Trial:
        key, first_s, mask_s = (
            trial.get("correct_key"),
            trial.get("study_s", 0),
            trial.get("mask_s", 0),
        )
        is_taught = key and (trial["phase"] != "test" or self.lists.design.feedback)
        answer = f"The answer was {self.lists.answers[str(key)]}." if is_taught else ""
        return trial | {
            "message": self._text(message),
            "fixation_s": trial.get("fixation_s", 0),
            "first_s": first_s,
            "gap_s": mask_s if first_s else 0,
            "mask_s": 0 if first_s else mask_s,
            "response_s": trial.get("response_s") if key else trial["stimulus_s"],  # None: no limit
            "side_by_side": int(trial.get("layout") == "side_by_side"),
            "response_keys": " ".join(self.lists.answers) if key else None,
            "correct_key": key,
            "feedback": self._text(answer),
            "picture": self._copy(trial["file"]),
            "first_picture": self._copy(trial.get("file_1")),
            "mask_picture": self._copy(trial.get("mask_file")),
        }

    def _text(self, text: str) -> int:
        if text not in self.texts:
            self.texts.append(text)
        return self.texts.index(text)

    def _copy(self, file: object) -> str | None:
        if file and str(file) not in self._copies:
            source = self.lists.material.folder / str(file)
            self._copies[str(file)] = name = f"{STIMULI}/{digest(file)[:16]}{source.suffix}"
            shutil.copyfile(source, self.folder / name)
        return self._copies[str(file)] if file else None

    def _sheet(self, entries: list[tuple[Path, str]]) -> str:
        """One picture of all the faces with their captions, always five wide and two high."""
        name = f"{STIMULI}/sheet_{digest([(f.as_posix(), c) for f, c in entries])[:16]}.png"
        if (self.folder / name).exists():  # an earlier participant has the same names
            return name
        size = _ACROSS * _TILE, 2 * (_TILE + _CAPTION)
        sheet = Image.new("RGB", size, self.lists.material.background)
        draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(_CAPTION // 2)
        margin = (_ACROSS - min(len(entries), _ACROSS)) * _TILE // 2
        for place, (file, caption) in enumerate(entries):
            row, column = divmod(place, _ACROSS)
            left, top = margin + column * _TILE, row * (_TILE + _CAPTION)
            with Image.open(file) as picture:
                face = picture.convert("RGBA").resize((_TILE, _TILE), Image.Resampling.LANCZOS)
            sheet.paste(face, (left, top), face)
            draw.text((left + _TILE // 2, top + _TILE + 6), caption, self._ink, font, anchor="mt")
        sheet.save(self.folder / name)
        return name

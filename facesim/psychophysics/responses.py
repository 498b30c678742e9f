"""People's trials in a run's terms: which image each row showed, and what the answer was."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from facesim.errors import InputError
from facesim.io.tables import Row, refuse_two_spellings
from facesim.psychophysics.design import NAMING_KEYS, YES_NO_KEYS
from facesim.psychophysics.exports import (
    ANSWERS,
    Layout,
    Sheet,
    TableSource,
    key_in,
    loosely,
)
from facesim.psychophysics.heads import HeadCheck
from facesim.psychophysics.model_results import ModelResults
from facesim.psychophysics.stimuli import Stimuli

NO_RESPONSE, WRONG = "", "(wrong key)"
_TRUTH = {"1.0": True, "true": True, "0.0": False, "false": False}
_RT = re.compile(
    r"(.*[._])?(rts?|latency|(re(action|sp|sponse)|decision)[._]?(time|latency))"
    r"[._]?(in_)?[(\[]?(m?s(ecs?)?|(milli)?seconds)?[)\]]?"
)
_IN_MS = re.compile(r"(ms(ecs?)?|milliseconds)[)\]]?$")
_OUR_SESSION = re.compile(r"s(\d+x\d+|[0-9a-f]{32})")  # as our built experiments draw its id
_SLOWEST = 20.0  # a typical rt above this is in milliseconds, and none below it is


@dataclass(eq=False)
class Reader:
    """Reads tables of trials against one run."""

    run: ModelResults
    layout: Layout = field(default_factory=Layout)
    database: Path | None = None
    keyboard: str | None = None  # the PsychoPy component that took the responses
    own: Collection[str] = ()  # further columns to keep, where the tables have them

    def __post_init__(self) -> None:
        self.heads, self._stimuli = HeadCheck(self.run.cube), Stimuli(self.run, self.database)

    def trials(self, sources: Sequence[TableSource]) -> pd.DataFrame:
        """A row per test trial of every table.

        Columns: place, participant, the labels that `ModelResults` takes, response (a face, "yes",
        "no", WRONG or NO_RESPONSE), rt (seconds), simulated, and what our lists state:
        listed_trained, planned and time_limit.
        """
        tables: list[pd.DataFrame] = []
        for sheet in _once_each(s for source in sources for s in self.layout.sheets(source)):
            table = self.trials_of(sheet)
            if any(table.drop(columns="place").equals(t.drop(columns="place")) for t in tables):
                raise InputError(f"{sheet.name} repeats the trials of another table given.")
            tables.append(table)
        if not tables:
            raise InputError("There is no trial table to compare.")
        trials = pd.concat(tables, ignore_index=True)
        refuse_two_spellings("participant", trials["participant"], trials["place"])
        _refuse_second_sessions(trials)
        return trials

    def trials_of(self, sheet: Sheet) -> pd.DataFrame:
        """As `trials`, for one sheet."""
        rows, columns, stimuli = sheet.rows, sheet.rows[0].cells, self._stimuli
        has_files = {"file", "file_2"} & columns.keys()
        self.heads.check(rows, stimuli.database_of(sheet.path) if has_files else self.database)
        trials = pd.DataFrame([stimuli.of(row, sheet.path) for row in rows])
        trials["place"] = [row.place for row in rows]
        trials["participant"] = [row.text("participant") for row in rows]
        trials["listed_trained"] = [_TRUTH.get(loosely(r.cells.get("trained", ""))) for r in rows]
        trials["planned"] = [row.number("test_trials") or 0 for row in rows]
        limits = [row.number("response_s") if "test_trials" in columns else None for row in rows]
        trials["time_limit"] = np.array(limits, float)
        trials["simulated"] = [bool(row.cells.get("simulated")) for row in rows]
        for name in (name for name in self.own if name in columns):
            trials[f"own {name}"] = [row.cells[name] for row in rows]

        rt = "rt" if "rt" in self.layout.columns else None
        has_answers = "response" in columns and not self.keyboard
        # In jsPsych's data, as opposed to a table of one's own, `response` is a key.
        if "correct_key" in columns and "trial_type" in columns and not self.layout.keys:
            trials["response"] = _answers_by_key(rows, "response", trials, self.run)
        elif has_answers:
            trials["response"] = [self._answer(row) for row in rows]
        elif "correct_key" in columns:
            keys = _keys_column(rows, self.keyboard, sheet.name)
            trials["response"] = _answers_by_key(rows, keys, trials, self.run)
            own = keys.removesuffix("keys") + "rt"
            rt = rt or (own if own in columns else None)
        else:
            raise InputError(f"{sheet.name} has no column response, nor the correct_key of our "
                             "lists: name it, as in --column response=key_resp.keys.")  # fmt: skip
        trials["rt"] = _seconds(rows, rt or _rt_column(rows, sheet.name))
        return trials

    def _answer(self, row: Row) -> str:
        faces, response = self._stimuli.faces, row.cells["response"]
        if not self.run.task.answers and response in faces and not self.layout.keys:
            return response
        if self.run.task.answers:
            return yes_or_no(row, self.layout)
        response = self.layout.answer(row)
        return faces.find(row, response) if response else NO_RESPONSE


def yes_or_no(row: Row, layout: Layout) -> str:
    """ "yes", "no" or NO_RESPONSE."""
    response = layout.answer(row)
    if response and response.lower() not in ANSWERS:
        raise InputError(f"{row.place}: response is {response!r}; use one of {', '.join(ANSWERS)}, "
                         f"or say what it means, as in --key {response}=same.")  # fmt: skip
    return ANSWERS.get(response.lower(), NO_RESPONSE)


def _once_each(sheets: Iterable[Sheet]) -> list[Sheet]:
    """Our experiments save all the trials so far, again and again. Each counts once.

    Another table's session and trial numbers may start again with each person or block.
    """
    seen: set[tuple[str, ...]] = set()
    kept = []
    for sheet in sheets:
        rows = []
        for row in sheet.rows:
            cells = row.cells
            trial = cells.get("session_id", ""), loosely(cells.get("trial_number", ""))
            if not (_OUR_SESSION.fullmatch(trial[0]) and trial[1] and trial in seen):
                rows.append(row)
            seen.add(trial)
        kept += [replace(sheet, rows=rows)] if rows else []
    return kept


def _refuse_second_sessions(trials: pd.DataFrame) -> None:
    """A restarted session, or two people under one name, would be pooled as one participant."""
    done = trials.groupby("participant").cumcount()
    extra = trials[(trials["planned"] > 0) & (done >= trials["planned"])]
    if len(extra):
        place, name, planned = extra.iloc[0][["place", "participant", "planned"]]
        raise InputError(
            f"{place}: {name} has more test trials than the {planned:g} of their lists. "
            "Leave out a restarted session, or give each person their own name."
        )


def _keys_column(rows: list[Row], keyboard: str | None, name: object) -> str:
    """The column of the keyboard that took the test responses. PsychoPy may save it twice."""
    columns = [column for column in rows[0].cells if column.endswith(".keys")]
    if keyboard:
        columns = [column for column in columns if column == f"{keyboard.lower()}.keys"]
    if not columns:
        raise InputError(f"{name} has no column response or {keyboard or 'KEYBOARD'}.keys.")
    first, *rivals = _in_use(rows, columns) or columns[:1]
    for rival in rivals:
        if any(_key(row, rival) != _key(row, first) for row in rows):
            raise InputError(f"{name} has responses in both {first} and {rival}: add --keyboard "
                             f"{first.removesuffix('.keys')}, or the other.")  # fmt: skip
    return first


def _in_use(rows: list[Row], columns: Iterable[str]) -> list[str]:
    """Without those of a keyboard that only ends a break, which are filled on a few rows."""
    filled = {column: sum(bool(_key(row, column)) for row in rows) for column in columns}
    return [column for column in filled if filled[column] > max(filled.values()) / 2]


def _key(row: Row, column: str) -> str:
    """The key in a cell such as m, ['m'] or num_3."""
    return loosely(key_in(row.cells.get(column, "")).removeprefix("num_"))


def _answers_by_key(
    rows: list[Row], column: str, trials: pd.DataFrame, run: ModelResults
) -> list[str]:
    """The right answer where the correct_key was pressed, and WRONG for another response key."""
    ours = rows[0].cells.get("response_keys") or (YES_NO_KEYS if run.task.answers else NAMING_KEYS)
    valid = {*map(loosely, ours.split()), *(_key(row, "correct_key") for row in rows)}
    meaning: dict[tuple[str, str], str] = {}
    answers = []
    for row, right in zip(rows, run.right_answers(trials), strict=True):
        key, correct_key = _key(row, column), _key(row, "correct_key")
        if meaning.setdefault((row.cells["participant"], correct_key), right) != right:
            raise InputError(
                f"{row.place}: the correct_key {row.cells['correct_key']} stands for two answers "
                f"of task={run.task.name}. Is this the run of these lists, and one participant?"
            )
        if key and key not in valid:
            raise InputError(f"{row.place}: {column} is {row.cells[column]!r}, which is not one "
                             "of the response keys.")  # fmt: skip
        answers.append(right if key == correct_key else WRONG if key else NO_RESPONSE)
    return answers


def _rt_column(rows: list[Row], table: str) -> str:
    """The column of the test trials' response times, or "" if there is none."""
    rivals = _in_use(rows, filter(_RT.fullmatch, rows[0].cells))
    if len({tuple(row.cells[column] for row in rows) for column in rivals}) > 1:
        raise InputError(f"{table} has response times in {' and '.join(rivals)}: choose one, as in "
                         f"--column rt={rivals[0]}.")  # fmt: skip
    return rivals[0] if rivals else ""


def _seconds(rows: list[Row], column: str) -> pd.Series:
    """Response times, which may be in seconds or in milliseconds but not in both."""
    listed = [row.cells.get(column, "") for row in rows]
    # PsychoPy may save a list, with a time for each key.
    listed = [cell[1:-1].split(", ")[0] if cell.startswith("[") else cell for cell in listed]
    cells = (replace(row, cells={column: cell}) for row, cell in zip(rows, listed, strict=True))
    times = pd.Series([cell.number(column) for cell in cells], dtype=float)
    times = times.where(times > 0)  # programs write 0 or −1 for no response
    in_ms = _IN_MS.search(column) or (times.notna().any() and times.median() > _SLOWEST)
    # jsPsych's milliseconds are whole, or else large. Small fractions were converted to seconds.
    if "time_elapsed" in rows[0].cells and (in_ms or not (times % 1).any()):
        return times / 1000
    if not in_ms:
        return times
    for index in np.flatnonzero(times < _SLOWEST):
        if times[index] % 1:
            raise InputError(f"{rows[index].place}: {column} is {listed[index]} among times in "
                             "milliseconds. Save it without a thousands separator.")  # fmt: skip
    return times / 1000

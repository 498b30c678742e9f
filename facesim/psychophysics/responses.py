"""Reading people's trials: a plain table, or what PsychoPy saves when it runs our lists."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from facesim.errors import InputError, suggest
from facesim.io.tables import Row, as_read, read_table
from facesim.psychophysics.heads import HeadCheck
from facesim.psychophysics.model_results import ModelResults
from facesim.psychophysics.naming_lists import KEYS
from facesim.psychophysics.same_different_lists import DIFFERENT, SAME
from facesim.psychophysics.stimuli import Stimuli, loosely

TableSource: TypeAlias = pd.DataFrame | str | PathLike[str]

NO_RESPONSE, WRONG = "", "(wrong key)"
_SILENT = {"", "none", "na", "n/a", "#n/a", "nan", "null", "[]", "timeout", "time-out"}
_ANSWERS = dict.fromkeys(("same", "yes", "old"), "yes")
_ANSWERS |= dict.fromkeys(("different", "diff", "no", "new"), "no")
_NOT_TESTS = ("training", "train", "study", "practice")
_TRUTH = {"1.0": True, "true": True, "0.0": False, "false": False}
_RT = re.compile(
    r"(.*[._])?(rts?|latency|(re(action|sp|sponse)|decision)[._]?(time|latency))"
    r"[._]?(in_)?[(\[]?(m?s(ecs?)?|(milli)?seconds)?[)\]]?"
)
_IN_MS = re.compile(r"(ms(ecs?)?|milliseconds)[)\]]?$")
_SLOWEST = 20.0  # a typical rt above this is in milliseconds, and none below it is


def read_trials(
    run: ModelResults,
    sources: Sequence[TableSource],
    heads: HeadCheck,
    database: Path | None,
    keyboard: str | None,
    rt: str | None,
) -> pd.DataFrame:
    """A row per test trial of every table.

    Columns: place, participant, face, light, pose[, target], response (a face, "yes", "no", WRONG
    or NO_RESPONSE), rt (seconds), simulated, and what our lists state: listed_trained, planned and
    time_limit.
    """
    if not sources:
        raise InputError("There is no trial table to compare.")
    stimuli = Stimuli(run, database)
    tables: list[pd.DataFrame] = []
    for source in sources:
        path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser()
        rows = read_table(path, ["participant"]) if path else _rows_of(source)
        shown_from = stimuli.database_of(path) if "file" in rows[0].cells else database
        heads.check([row for row in rows if _is_test(row)], shown_from)
        table = _trials_of(rows, run, stimuli, path, keyboard, rt)
        if any(table.drop(columns="place").equals(t.drop(columns="place")) for t in tables):
            raise InputError(f"{path or 'A table'} repeats the trials of another table given.")
        tables.append(table)
    trials = pd.concat(tables, ignore_index=True)
    _refuse_two_spellings(trials)
    _refuse_second_sessions(trials)
    return trials


def _refuse_two_spellings(trials: pd.DataFrame) -> None:
    """P01 and p01 would otherwise count as two people."""
    names = trials.drop_duplicates("participant")
    for trial in names[names["participant"].map(as_read).duplicated()].itertuples():
        raise InputError(f"{trial.place}: the participant {trial.participant!a} is spelt another "
                         "way elsewhere. Give one person one name.")  # fmt: skip


def _refuse_second_sessions(trials: pd.DataFrame) -> None:
    """A restarted session, or two people under one name, would be pooled as one participant."""
    done = trials.groupby("participant").cumcount()
    for trial in trials[(trials["planned"] > 0) & (done >= trials["planned"])].itertuples():
        raise InputError(
            f"{trial.place}: {trial.participant} has more test trials than the {trial.planned:g} "
            "of their lists. Leave out a restarted session, or give each person their own name."
        )


def _trials_of(
    rows: list[Row],
    run: ModelResults,
    stimuli: Stimuli,
    path: Path | None,
    keyboard: str | None,
    rt: str | None,
) -> pd.DataFrame:
    name, columns = path or "The table", list(rows[0].cells)
    rows = [row for row in rows if _is_test(row)]
    if not rows:
        raise InputError(f"{name} has no test trials.")
    trials = pd.DataFrame([stimuli.of(row, path) for row in rows])
    trials["place"] = [row.place for row in rows]
    trials["participant"] = [row.text("participant") for row in rows]
    trials["listed_trained"] = [_TRUTH.get(loosely(row.cells.get("trained", ""))) for row in rows]
    trials["planned"] = [row.number("test_trials") or 0 for row in rows]
    trials["time_limit"] = np.array(
        [row.number("response_s") if "test_trials" in columns else None for row in rows], float
    )
    trials["simulated"] = [bool(row.cells.get("simulated")) for row in rows]

    if "response" in columns and not keyboard:
        trials["response"] = [_answer(row, run, stimuli) for row in rows]
    elif "correct_key" in columns:
        keys = _keys_column(rows, keyboard, name)
        trials["response"] = _answers_by_key(rows, keys, trials, run)
        own = keys.removesuffix("keys") + "rt"
        rt = rt or (own if own in columns else None)
    else:
        raise InputError(f"{name} has no column response, nor the correct_key of our lists.")
    trials["rt"] = _seconds(rows, _rt_column(rows, rt, name))
    return trials


def _rows_of(table: pd.DataFrame) -> list[Row]:
    text = table.astype(object).where(table.notna(), "").map(str).rename(columns=_column_name)
    if "participant" not in text or text.empty:
        raise InputError("The table needs the column participant, and at least one row.")
    records = zip(table.index, text.to_dict("records"), strict=True)
    return [Row(f"The table, row {index}", cells) for index, cells in records]


def _column_name(title: object) -> str:
    """As `read_table` spells it."""
    return "_".join(str(title).lower().split())


def _is_test(row: Row) -> bool:
    """False for training, and for the rows that PsychoPy saves for instructions and breaks."""
    phase = row.cells.get("phase", "").lower()
    if phase not in ("", "test", "testing", *_NOT_TESTS):
        raise InputError(f"{row.place}: phase is {phase!r}; use test or {', '.join(_NOT_TESTS)}.")
    if "correct_key" in row.cells and not row.cells["correct_key"]:
        return False
    return phase not in _NOT_TESTS


def _answer(row: Row, run: ModelResults, stimuli: Stimuli) -> str:
    response = row.cells["response"]
    if response.lower() in _SILENT and response not in stimuli.faces:
        return NO_RESPONSE
    if not run.task.answers:
        return stimuli.faces.find(row, response)
    if response.lower() not in _ANSWERS:
        raise InputError(f"{row.place}: response is {response!r}; the run is "
                         f"task={run.task.name}, so use one of {', '.join(_ANSWERS)}.")  # fmt: skip
    return _ANSWERS[response.lower()]


def _keys_column(rows: list[Row], keyboard: str | None, name: object) -> str:
    """The column of the keyboard that took the test responses. PsychoPy may save it twice."""
    columns = [column for column in rows[0].cells if column.endswith(".keys")]
    if keyboard:
        columns = [column for column in columns if column == f"{keyboard.lower()}.keys"]
    if not columns:
        raise InputError(f"{name} has no column response or {keyboard or 'KEYBOARD'}.keys.")
    filled = {column: sum(bool(_key(row, column)) for row in rows) for column in columns}
    busiest = max(columns, key=filled.__getitem__)
    # A keyboard that only ends an instruction or a break is saved on a few of the trials' rows.
    rivals = [column for column in columns if filled[column] > filled[busiest] / 2]
    for rival in rivals:
        if any(_key(row, rival) != _key(row, busiest) for row in rows):
            raise InputError(f"{name} has responses in both {busiest} and {rival}: add --keyboard "
                             f"{busiest.removesuffix('.keys')}, or the other.")  # fmt: skip
    return busiest


def _key(row: Row, column: str) -> str:
    """The key in a cell such as m, ['m'] or num_3."""
    cell = row.cells[column]
    if cell.lower() in _SILENT:
        return NO_RESPONSE
    return loosely(re.sub(r"^\['(\w+)'\]$", r"\1", cell).removeprefix("num_"))


def _answers_by_key(
    rows: list[Row], column: str, trials: pd.DataFrame, run: ModelResults
) -> list[str]:
    """The right answer where the correct_key was pressed, and WRONG for another response key."""
    ours = (SAME, DIFFERENT) if run.task.answers else KEYS
    valid = {*map(loosely, ours), *(_key(row, "correct_key") for row in rows)}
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


def _rt_column(rows: list[Row], named: str | None, table: object) -> str:
    """The column of the test trials' response times, or "" if there is none."""
    if named:
        if (column := _column_name(named)) not in rows[0].cells:
            raise InputError(f"{table} has no column {named}. {suggest(column, rows[0].cells)}")
        return column
    filled = {
        column: sum(row.cells[column].lower() not in _SILENT for row in rows)
        for column in filter(_RT.fullmatch, rows[0].cells)
    }
    # A keyboard that only ends an instruction or a break has times on a few of the trials' rows.
    rivals = [column for column in filled if filled[column] > max(filled.values()) / 2]
    if len({tuple(row.cells[column] for row in rows) for column in rivals}) > 1:
        raise InputError(f"{table} has response times in {' and '.join(rivals)}: choose with --rt.")
    return rivals[0] if rivals else ""


def _seconds(rows: list[Row], column: str) -> pd.Series:
    """Response times, which may be in seconds or in milliseconds but not in both."""
    listed = [row.cells.get(column, "").strip("[]") for row in rows]  # PsychoPy may save [0.61]
    cells = (replace(row, cells={column: cell}) for row, cell in zip(rows, listed, strict=True))
    times = pd.Series([cell.number(column) for cell in cells], dtype=float)
    times = times.where(times > 0)  # programs write 0 or −1 for no response
    if not _IN_MS.search(column) and (times.isna().all() or times.median() <= _SLOWEST):
        return times
    for index in np.flatnonzero(times < _SLOWEST):
        if times[index] % 1:
            raise InputError(f"{rows[index].place}: {column} is {listed[index]} among times in "
                             "milliseconds. Save it without a thousands separator.")  # fmt: skip
    return times / 1000

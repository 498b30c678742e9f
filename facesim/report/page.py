"""report.html, and the figures that are saved beside it."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.plots.grid import GridFigure
from facesim.analysis.plots.maps import sheet
from facesim.analysis.summary import Summary, notes, summaries
from facesim.analysis.tables import Table
from facesim.cube.facts import config_of, jobs_of, swept, swept_settings, view_dims
from facesim.cube.record import FIGURES, REPORT, UNFINISHED, JobRecord, folder_name
from facesim.io.files import atomic, write_text
from facesim.report import verification
from facesim.report.figures import ReportFigure, figures_of
from facesim.report.finding import finding
from facesim.report.methods import Methods, design
from facesim.report.pictures import PictureSet, decoded
from facesim.report.slots import Place, Slots
from facesim.report.tables import PageTable
from facesim.studies import study_figures, study_tables

_MOST_DRAWN = 4  # choices of the selectors for which each figure is drawn unasked
_NARROW = 383  # points of a figure that a screen of 500 pixels shows with legible labels


def write_report(
    cube: xr.Dataset, folder: Path, pdf: bool = False, each_job: bool = False
) -> list[Summary]:
    """Writes the page, and its figures as SVG, and also as PDF if asked.

    A figure that a large sweep has for each job is drawn for the first, or with `each_job` for all.
    Returns the summaries that the page shows.
    """
    found = summaries(cube)
    _Page(cube, folder, pdf, each_job).write(found)
    return found


class _Page:
    def __init__(self, cube: xr.Dataset, folder: Path, pdf: bool, each_job: bool) -> None:
        self.cube, self.folder = cube, folder
        self.pdf = pdf or any(folder.glob(f"{FIGURES}/**/*.pdf"))  # old ones must not go stale
        self.jobs = jobs_of(cube)
        self.each_job, self.undrawn = each_job, False
        others = [dim for dim in view_dims(cube) if dim != "light" and cube.sizes["light"] > 1]
        chosen = [*swept(cube), *others]
        self.choices = {dim: [labels.short(dim, v) for v in cube[dim].values] for dim in chosen}
        self.first = next((job for job in self.jobs if not job.error), self.jobs[0])
        self.slots = Slots(dict.fromkeys(chosen, 0) | self._place(self.first))
        models = cube["model"].values.tolist()
        self.colors = {model: style.look(index).color for index, model in enumerate(models)}
        self.templates = Environment(
            loader=PackageLoader("facesim.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.parts: Any = self.templates.get_template("parts.html").module

    def write(self, found: list[Summary]) -> None:
        cube = self.cube
        for summary in found:
            self._tables(summary)
            self._figures(figures_of(summary))
        self._verification(found)
        self._pictures()
        self._reasons()
        self._study()
        config = config_of(cube)
        page = self.templates.get_template(REPORT).render(
            experiment=config.get("choices", {}).get("experiment") or "none",
            task=config.get("choices", {}).get("task"),
            name=self.folder.resolve().name,
            design=design(cube),
            jobs=len(self.jobs),
            models=list(self.colors),
            choices=self.choices,
            slots=self.slots,
            findings=[finding(summary) for summary in found],
            notes=notes(cube),
            unverified="verification" not in self.slots.slots,
            by_subset=any("subset" in summary.along for summary in found),
            each_job=not self.undrawn,
            methods=Methods(cube, [job.config for job in self.jobs if not job.error], found),
            config=json.dumps(config, indent=2, ensure_ascii=False),
            versions=json.loads(cube.attrs.get("library_versions", "{}")),
        )
        write_text(self.folder / REPORT, page)

    def _place(self, job: JobRecord) -> dict[str, int]:
        return {dim: self.cube[dim].values.tolist().index(job.labels[dim]) for dim in job.labels}

    def _tables(self, summary: Summary) -> None:
        settings = swept_settings(self.cube)
        if settings:
            cells = summary.side_by_side()
            html = self._table(Table(summary.title, cells))
            self.slots.add("sweep_table", {}, self.parts.folded(html, len(cells)))
        names = {dim: [labels.text(label) for label in self.cube[dim].values] for dim in settings}
        for title, cells in summary.tables().items():
            for key, own in cells.groupby(settings, sort=False) if settings else [((), cells)]:
                place = {d: names[d].index(name) for d, name in zip(settings, key, strict=True)}
                self.slots.add("table", place, self._table(Table(title, own.droplevel(settings))))

    def _table(self, table: Table) -> Any:
        return self.parts.table(PageTable.of(table), self.colors)

    def _verification(self, found: list[Summary]) -> None:
        if found and verification.suits(self.cube):
            trained = all(summary.include_trained for summary in found)
            for place, table in verification.tables(self.cube, trained):
                self.slots.add("verification_table", place, self._table(table))
            self._figures(verification.figures(self.cube, trained))

    def _figures(self, planned: Iterable[ReportFigure]) -> None:
        figures = list(planned)
        counts, seen = Counter(figure.stem for figure in figures), set()
        for figure in figures:
            file = self._file(figure.stem, figure.place)
            wanted = self.each_job or counts[figure.stem] <= _MOST_DRAWN or figure.stem not in seen
            seen.add(figure.stem)
            if wanted or file.exists():  # which must not go stale
                html = self._shown(figure.draw(), figure.caption, file)
            else:
                html, self.undrawn = self.parts.undrawn(figure.stem), True
            self.slots.add(figure.section, figure.place, html)

    def _shown(self, figure: Figure, caption: str, file: Path) -> Any:
        """Saves a figure, and gives its HTML, with its panels wrapped for narrow screens too."""
        drawings = [_drawing(self._saved(figure, file), figure)]
        if isinstance(figure, GridFigure) and figure.grid and figure.grid.wrap(_NARROW):
            drawings.append(_drawing(_encoded(figure, "svg", f"narrow {file.stem}"), figure))
        return self.parts.figure(drawings, caption, file.relative_to(self.folder).as_posix())

    def _saved(self, figure: Figure, file: Path) -> bytes:
        file.parent.mkdir(parents=True, exist_ok=True)
        if self.pdf:
            _save(figure, file.with_suffix(".pdf"))
        return _save(figure, file)

    def _sheet(
        self, stem: str, place: Place, pictures: PictureSet, rows: dict[str, list[bytes]]
    ) -> None:
        views = [
            view["name"].replace("\n", ", ") + ("*" if view["trained"] else "")
            for view in pictures.index["views"]
        ]
        tiles = np.array([[decoded(file) for file in row] for row in rows.values()])
        self._saved(sheet(tiles, views, list(rows)), self._file(stem, place))

    def _pictures(self) -> None:
        """What each job kept, and a gallery of the normalizers where those are swept."""
        compared = [dim for dim in swept(self.cube) if dim.partition("_")[0] == "normalizer"]
        galleries: dict[tuple[tuple[str, int], ...], list[tuple[str, PictureSet]]] = {}
        for job in self.jobs:
            if job.error or not (pictures := PictureSet.load(job.folder(self.folder))):
                continue
            place = self._place(job)
            source = partial(self._source, pictures, place)
            for name in "stimuli", "failures", "learnt":
                if pictures.index[name]:
                    html = getattr(self.parts, name)(pictures.index, source, self.colors)
                    self.slots.add(name, place, html)
            if job is self.first:
                faces = pictures.index["stimuli"].items()
                rows = {face: [pictures.files[n] for n in numbers] for face, numbers in faces}
                self._sheet("stimuli", place, pictures, rows)
            if compared:
                others = tuple(item for item in place.items() if item[0] not in compared)
                label = ", ".join(self.choices[dim][place[dim]] for dim in compared)
                galleries.setdefault(others, []).append((label, pictures))
        for number, (key, labelled) in enumerate(galleries.items()):
            place, first = dict(key), labelled[0][1]
            rows = {name: [own.files[n] for n in own.index["given"]] for name, own in labelled}
            sources = [(name, [self.slots.source(f, place) for f in rows[name]]) for name in rows]
            self.slots.add("gallery", place, self.parts.gallery(first.index, sources))
            if not number:
                self._sheet("normalizers", place, first, rows)

    def _source(self, pictures: PictureSet, place: Place, number: int) -> Markup:
        return self.slots.source(pictures.files[number], place)

    def _reasons(self) -> None:
        """Why a model or a job has no result, for the page to show when it is chosen."""
        failure = self.cube["failure"]
        dims = [str(dim) for dim in failure.dims if dim != "model"]
        for *index, model in np.argwhere(failure.transpose(*dims, "model").values != "").tolist():
            place = dict(zip(dims, index, strict=True))
            own = failure.isel(place | {"model": model})
            self.slots.add("reasons", place, self.parts.reason(own["model"].item(), own.item()))
        for job in self.jobs:
            if job.error:
                self.slots.add("errors", self._place(job), self.parts.error(job.error, UNFINISHED))

    def _study(self) -> None:
        for table in study_tables(self.cube):
            self.slots.add("study_table", {}, self._table(table))
        for stem, figure in study_figures(self.cube).items():
            html = self._shown(figure, str(figure.get_label()), self._file(stem, {}))
            self.slots.add("study", {}, html)

    def _file(self, stem: str, place: Place) -> Path:
        """Where a figure's SVG goes."""
        chosen = {dim: self.choices[dim][index] for dim, index in place.items()}
        inner = folder_name("-".join(map(str, place.values())), chosen) if place else ""
        return self.folder / FIGURES / inner / f"{stem}.svg"


def _drawing(content: bytes, figure: Figure) -> tuple[Markup, int]:
    """SVG in which each model's parts carry its name, and its width in points."""

    def owner(mark: re.Match[str]) -> str:
        return Markup('data-model="{}"').format(bytes.fromhex(mark[1]).decode())

    svg = content[content.index(b"<svg") :].decode()
    svg = re.sub(rf'(?<=<g )id="{style.MODEL_MARK}(\w+)"', owner, svg)
    return Markup(svg), round(72 * figure.get_figwidth())


def _save(figure: Figure, file: Path) -> bytes:
    content = _encoded(figure, file.suffix[1:], file.stem)
    with atomic(file) as draft:
        draft.write_bytes(content)
    return content


def _encoded(figure: Figure, kind: str, name: str) -> bytes:
    """An SVG's ids follow from `name`, so that none in the page refers into a hidden drawing."""
    content = io.BytesIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else {}
    # Text stays editable; journals refuse Type 3 fonts; and the same figure gives the same bytes.
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": name}):
        figure.savefig(content, format=kind, metadata=unsigned)
    return content.getvalue()

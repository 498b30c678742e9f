"""report.html, and the figures that are saved beside it."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.plots.maps import sheet
from facesim.analysis.summary import Summary, notes, summaries
from facesim.cube.facts import config_of, swept, swept_settings, view_dims
from facesim.cube.record import FIGURES, REPORT, JobRecord, folder_name
from facesim.io.files import atomic, write_text
from facesim.report import verification
from facesim.report.figures import ReportFigure, figures_of
from facesim.report.finding import finding
from facesim.report.methods import Methods, design
from facesim.report.pictures import PictureSet, joined
from facesim.report.slots import Place, Slots
from facesim.studies import study_of

_MOST_DRAWN = 4  # choices of the selectors for which each figure is drawn unasked


@dataclass(frozen=True)
class _Job:
    place: Place
    config: dict[str, Any]
    folder: Path
    done: bool


def write_report(cube: xr.Dataset, folder: Path, pdf: bool = False, each_job: bool = False) -> None:
    """Writes the page, and its figures as SVG, and also as PDF if asked.

    A figure that a large sweep has for each job is drawn for the first, or with `each_job` for all.
    """
    _Page(cube, folder, pdf, each_job).write()


class _Page:
    def __init__(self, cube: xr.Dataset, folder: Path, pdf: bool, each_job: bool) -> None:
        self.cube, self.folder = cube, folder
        self.pdf = pdf or any(folder.glob(f"{FIGURES}/**/*.pdf"))  # old ones must not go stale
        self.jobs = _jobs(cube, folder)
        self.study = study_of(cube)
        self.each_job, self.undrawn = each_job, False
        others = [dim for dim in view_dims(cube) if dim != "light" and cube.sizes["light"] > 1]
        chosen = [*swept(cube), *others]
        self.choices = {dim: [labels.short(dim, v) for v in cube[dim].values] for dim in chosen}
        self.first = next((job for job in self.jobs if job.done), self.jobs[0])
        self.slots = Slots(dict.fromkeys(chosen, 0) | dict(self.first.place))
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

    def write(self) -> None:
        cube = self.cube
        found = summaries(cube)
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
            name=self.folder.resolve().name,
            design=design(cube),
            jobs=len(self.jobs),
            models=list(self.colors),
            choices=self.choices,
            slots=self.slots,
            findings=[finding(summary) for summary in found],
            notes=notes(cube),
            by_subset=any("subset" in summary.along for summary in found),
            each_job=not self.undrawn,
            methods=Methods(cube, [job.config for job in self.jobs if job.done], found),
            config=json.dumps(config, indent=2, ensure_ascii=False),
            versions=json.loads(cube.attrs.get("library_versions", "{}")),
        )
        write_text(self.folder / REPORT, page)

    def _tables(self, summary: Summary) -> None:
        settings = swept_settings(self.cube)
        if settings:
            table = summary.side_by_side()
            rows = [(np.ravel(key), cells) for key, *cells in table.itertuples(name=None)]
            html = self.parts.table(summary.title, settings, table.columns, rows, self.colors)
            self.slots.add("sweep_table", {}, self.parts.folded(html, len(rows)))
        names = [[labels.text(label) for label in self.cube[dim].values] for dim in settings]
        for title, table in summary.tables().items():
            by_place: dict[tuple[int, ...], list[Any]] = {}
            for key, *cells in table.itertuples(name=None):
                *own, model = np.ravel(key).tolist()
                indices = tuple(known.index(name) for known, name in zip(names, own, strict=True))
                by_place.setdefault(indices, []).append(([model], cells))
            for indices, rows in by_place.items():
                html = self.parts.table(title, ["model"], table.columns, rows, self.colors)
                self.slots.add("table", dict(zip(settings, indices, strict=True)), html)

    def _verification(self, found: list[Summary]) -> None:
        if found and verification.suits(self.cube):
            trained = all(summary.include_trained for summary in found)
            for place, table in verification.tables(self.cube, trained):
                rows = [([model], cells) for model, *cells in table.itertuples(name=None)]
                title = verification.TITLE
                html = self.parts.table(title, ["model"], table.columns, rows, self.colors)
                self.slots.add("verification", place, html)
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
        """Saves a figure, and gives its HTML, in which each model's parts carry its name."""

        def owner(mark: re.Match[str]) -> str:
            return Markup('data-model="{}"').format(bytes.fromhex(mark[1]).decode())

        svg = self._saved(figure, file)
        svg = re.sub(rf'(?<=<g )id="{style.MODEL_MARK}(\w+)"', owner, svg[svg.index("<svg") :])
        name, width = file.relative_to(self.folder).as_posix(), 72 * figure.get_figwidth()
        return self.parts.figure(Markup(svg), caption, name, round(width))

    def _saved(self, figure: Figure, file: Path) -> str:
        file.parent.mkdir(parents=True, exist_ok=True)
        if self.pdf:
            _save(figure, file.with_suffix(".pdf"))
        return _save(figure, file).decode()

    def _sheet(
        self, stem: str, place: Place, album: PictureSet, rows: dict[str, list[bytes]]
    ) -> None:
        views = [
            view["name"].replace("\n", ", ") + ("*" if view["trained"] else "")
            for view in album.index["views"]
        ]
        figure = sheet(joined(list(rows.values())), views, list(rows))
        self._saved(figure, self._file(stem, place))

    def _pictures(self) -> None:
        """What each job kept, and a gallery of the normalizers where those are swept."""
        compared = [dim for dim in swept(self.cube) if dim.partition("_")[0] == "normalizer"]
        galleries: dict[tuple[tuple[str, int], ...], list[tuple[str, PictureSet]]] = {}
        for job in self.jobs:
            if not job.done or not (album := PictureSet.load(job.folder)):
                continue
            source = partial(self._source, album, job.place)
            for name in "stimuli", "failures", "learnt":
                if album.index[name]:
                    html = getattr(self.parts, name)(album.index, source, self.colors)
                    self.slots.add(name, job.place, html)
            if job.place == self.first.place:
                faces = album.index["stimuli"].items()
                rows = {face: [album.files[n] for n in numbers] for face, numbers in faces}
                self._sheet("stimuli", job.place, album, rows)
            if compared:
                others = tuple(item for item in job.place.items() if item[0] not in compared)
                label = ", ".join(self.choices[dim][job.place[dim]] for dim in compared)
                galleries.setdefault(others, []).append((label, album))
        for number, (key, albums) in enumerate(galleries.items()):
            place, first = dict(key), albums[0][1]
            rows = {name: [own.files[n] for n in own.index["given"]] for name, own in albums}
            sources = [(name, [self.slots.source(f, place) for f in rows[name]]) for name in rows]
            self.slots.add("gallery", place, self.parts.gallery(first.index, sources))
            if not number:
                self._sheet("normalizers", place, first, rows)

    def _source(self, album: PictureSet, place: Place, number: int) -> Markup:
        return self.slots.source(album.files[number], place)

    def _reasons(self) -> None:
        """Why a model has no result, for the page to show when that model is chosen."""
        failure = self.cube["failure"]
        dims = [str(dim) for dim in failure.dims if dim != "model"]
        for *index, model in np.argwhere(failure.transpose(*dims, "model").values != "").tolist():
            place = dict(zip(dims, index, strict=True))
            own = failure.isel(place | {"model": model})
            self.slots.add("reasons", place, self.parts.reason(own["model"].item(), own.item()))

    def _study(self) -> None:
        if table := getattr(self.study, "table", None):
            self.slots.add("study", {}, self.parts.printed(table(self.cube)))
        for stem, figure in getattr(self.study, "figures", lambda cube: {})(self.cube).items():
            self.slots.add("study", {}, self._shown(figure, "", self._file(stem, {})))

    def _file(self, stem: str, place: Place) -> Path:
        """Where a figure's SVG goes."""
        chosen = {dim: self.choices[dim][index] for dim, index in place.items()}
        inner = folder_name("-".join(map(str, place.values())), chosen) if place else ""
        return self.folder / FIGURES / inner / f"{stem}.svg"


def _jobs(cube: xr.Dataset, folder: Path) -> list[_Job]:
    dims = swept(cube)
    if not dims:
        return [_Job({}, config_of(cube), folder, True)]
    places = {dim: cube[dim].values.tolist() for dim in dims}
    jobs = []
    for stored in json.loads(cube.attrs["jobs"]):
        job = msgspec.convert(stored, JobRecord)
        place = {dim: places[dim].index(job.labels[dim]) for dim in dims}
        jobs.append(_Job(place, job.config, job.folder(folder), not stored["error"]))
    return jobs


def _save(figure: Figure, file: Path) -> bytes:
    content = io.BytesIO()
    # Text stays editable; journals refuse Type 3 fonts; and the same figure gives the same bytes.
    with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "facesim"}):
        unsigned = (
            dict.fromkeys(("Creator", "Date", "Format", "Type")) if file.suffix == ".svg" else {}
        )
        figure.savefig(content, format=file.suffix[1:], metadata=unsigned)
    with atomic(file) as draft:
        draft.write_bytes(content.getvalue())
    return content.getvalue()

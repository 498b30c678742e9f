"""Ways to look at a database: its contact sheet, and the page that browses it."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image, ImageDraw, ImageFont

from facesim.compute import threads
from facesim.compute.arrays import evenly_spaced
from facesim.database.image_files import write_image
from facesim.database.layout import FileLayout
from facesim.faces.photos.database_format import Pixels
from facesim.images.base import ImageSet
from facesim.io.files import atomic, write_text
from facesim.io.pictures import read_picture

SHEET, PAGE = "contact_sheet.png", "index.html"
_FACES, _VIEWS = 10, 11  # at most, on the sheet
_TILE, _GAP, _LEFT, _TOP = 128, 4, 90, 36  # pixels


def write_sheet(folder: Path, images: ImageSet, layout: FileLayout) -> None:
    """The first faces under views from across the set, as their files hold them."""
    faces = range(min(len(images.faces), _FACES))
    shot = np.flatnonzero(images.present[: len(faces)].any(0))
    views = evenly_spaced(shot, _VIEWS)
    pitch = _TILE + _GAP
    sheet = Image.new("RGB", (_LEFT + pitch * len(views), _TOP + pitch * len(faces)), "#444")
    pen, font = ImageDraw.Draw(sheet), _font()
    for column, view in enumerate(views):
        names = [images.views.labels(view)[dim] for dim in images.views.varied]
        caption = "\n".join(_fitted(name, _TILE, font) for name in names)
        pen.text((_LEFT + pitch * column, _TOP - 4), caption, "white", font, "ld")
        shown = np.flatnonzero(images.present[: len(faces), view]).tolist()
        tiles = threads.each(_tile, [folder / layout.preview(face, view) for face in shown])
        for face, tile in zip(shown, tiles, strict=True):
            sheet.paste(tile, (_LEFT + pitch * column, _TOP + pitch * face), tile)
    for face in faces:
        name = _fitted(images.faces[face], _LEFT - 10, font)
        pen.text((6, _TOP + pitch * face + _TILE // 2), name, "white", font, "lm")
    with atomic(folder / SHEET) as draft:
        write_image(draft, np.asarray(sheet))


def _font() -> ImageFont.FreeTypeFont:
    """Matplotlib's, found without importing it. Pillow's own has no accented letters."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(file), 11)


def _fitted(name: str, width: int, font: ImageFont.FreeTypeFont) -> str:
    text = " ".join(name[:80].replace("_roll+000", "").replace("_", " ").split())
    while font.getlength(text) > width:
        text = text[:-2] + "…"
    return text


def eight_bit(file: Path) -> Image.Image:
    codes = read_picture(file)
    codes = (codes >> 8 * (codes.itemsize - 1)).astype(np.uint8)
    return Image.fromarray(codes[..., 0] if codes.shape[-1] == 1 else codes)


def _tile(file: Path) -> Image.Image:
    picture = eight_bit(file)
    method = Image.Resampling.BOX if picture.width > _TILE else Image.Resampling.NEAREST
    return picture.resize((_TILE, _TILE), method).convert("RGBA")


def write_page(folder: Path, images: ImageSet, layout: FileLayout, pixels: Pixels) -> None:
    """The page holds the names of faces and views, not of images, so it stays small."""
    data = {
        "root": layout.viewable,
        "faces": list(zip(images.faces, layout.faces, strict=True)),
        "views": [(images.views.name(view), stem) for view, stem in enumerate(layout.views)],
    }
    template = Environment(loader=PackageLoader("facesim.database"), autoescape=True)
    page = template.get_template(PAGE).render(
        data=data, images=images, count=int(images.present.sum()), pixels=pixels
    )
    write_text(folder / PAGE, page)

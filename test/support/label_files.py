"""Small CVAT exports, written as text."""

import zipfile
from xml.sax.saxutils import quoteattr

import numpy as np
from PIL import Image


def shape(tag, label, points, inner="", **attributes):
    text = ";".join(f"{x},{y}" for x, y in points)
    more = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<{tag} label="{label}" points="{text}"{more}>{inner}</{tag}>'


def blade(left=20, top=10, right=60, bottom=30, *, difficult=None, **attributes):
    inner = "" if difficult is None else f'<attribute name="difficult">{difficult}</attribute>'
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return shape("polygon", "leaf_blade", corners, inner, **attributes)


def line(start=(20, 20), end=(60, 20), points=5, **attributes):
    return shape("polyline", "leaf_stem", np.linspace(start, end, points), **attributes)


def box(xtl, ytl, xbr, ybr, rotation):
    sides = f'xtl="{xtl}" ytl="{ytl}" xbr="{xbr}" ybr="{ybr}"'
    return f'<box label="leaf_blade" {sides} rotation="{rotation}"/>'


LEAF = blade() + line()


def image(name, shapes=LEAF, size=(96, 64), subset=""):
    sides = f'width="{size[0]}" height="{size[1]}"'
    return f'<image id="0" name={quoteattr(name)} {sides} subset="{subset}">{shapes}</image>'


def write_xml(path, *images):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<annotations><version>1.1</version>{''.join(images)}</annotations>", "utf-8")
    return path


def write_photo(path, size=(96, 64), colour=(10, 200, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)


def write_export(folder, images):
    """`images` maps each file name to its shapes."""
    for name in images:
        write_photo(folder / "images" / name)
    write_xml(folder / "annotations.xml", *(image(*pair) for pair in images.items()))
    return folder


def write_zip(path, folder, prefix=""):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, prefix + file.relative_to(folder).as_posix())
    return path

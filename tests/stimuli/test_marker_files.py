"""Markers from the files that landmarking programs save."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import trimesh
from numpy.testing import assert_allclose

from visipam import Picture, Shape, UserError
from visipam.stimuli import files
from visipam.stimuli.marker_files import read_markers
from visipam.stimuli.part_lists import read_parts

BOX = trimesh.creation.box(bounds=[(1, 2, 3), (3, 5, 7)])
SHAPE = Shape(BOX.vertices, BOX.faces)
PICTURE = Picture(np.zeros((300, 400, 3), np.uint8))
NAMES = ("nose", "left eär", "007")
POINTS = np.array([(1, 2.5, 3.25), (3, 4.5, 6.5), (2.5, 5, 4)])
FLIPPED = POINTS * (-1, -1, 1)


def rows(form, points=POINTS):
    return "".join(form.format(*point, name=name) + "\n" for name, point in zip(NAMES, points, strict=True))


def markups(system, points):
    placed = [{"label": name, "position": list(point)} for name, point in zip(NAMES, points, strict=True)]
    unplaced = {"label": "tail", "position": "", "positionStatus": "undefined"}
    return json.dumps(
        {"markups": [{"type": "Fiducial", "coordinateSystem": system, "controlPoints": [*placed, unplaced]}]}
    )


def fiducials(system, points, status=""):
    return (
        f"# Markups fiducial file version = 4.11\n# CoordinateSystem = {system}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    ) + rows('vtkMRMLMarkupsFiducialNode_0,{},{},{},0,0,0,1,1,1,0,{name},"a, b",' + status, points)


def workbook():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        pd.DataFrame({"Read me": ["Measured on Monday."]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame(POINTS, pd.Index(NAMES, name="Landmark"), list("XYZ")).to_excel(book)
    return file.getvalue()


def read(name, content, on=SHAPE, **options):
    return read_markers(content.encode() if isinstance(content, str) else content, name, on=on, **options)


NAMED = {
    "plain.csv": "name,x,y,z\n" + rows("{name},{},{},{}") + "tail,,,\n",
    "german.csv": ("Messung 1\n\nZ (mm);X (mm);Y (mm);Label\n" + rows("{2};{0};{1};{name}").replace(".", ",")).encode(
        "cp1252"
    ),
    "bare.tsv": rows("{name}\t{}\t{}\t{}"),
    "normals.csv": "what,nx,ny,nz,pos_x,pos_y,pos_z\n" + rows("{name},0,1,0,{},{},{}"),
    "book.xlsx": workbook(),
    "meshlab.pp": "<!DOCTYPE PickedPoints>\n<PickedPoints>\n<DocumentData><DataFileName name='a.ply'/></DocumentData>\n"
    + rows('<point x="{}" y="{}" z="{}" active="1" name="{name}"/>')
    + '<point x="0" y="0" z="0" active="0" name="tail"/></PickedPoints>',
    "lps.mrk.json": markups("LPS", POINTS),
    "ras.mrk.json": markups("RAS", FLIPPED),
    "lps-on-a-ras-mesh.mrk.json": markups("LPS", FLIPPED),
    "lps.fcsv": fiducials("LPS", POINTS),
    "ras.fcsv": fiducials("RAS", FLIPPED).replace("\n", "\r\n"),
    "unplaced.fcsv": fiducials("LPS", POINTS, ",2,0")
    + "4,0,0,0,0,0,0,1,1,1,0,tail,,,0,0\n5,0,0,0,0,0,0,1,1,1,0,ear,,,3,0",
    "lps-table.csv": "label,l,p,s,defined,selected\n" + rows("{name},{},{},{},1,1") + "tail,0,0,0,0,1\n",
    "ras-table.csv": "label,r,a,s,defined,selected\n" + rows("{name},{},{},{},1,1", FLIPPED),
    "old-on-a-ras-mesh.fcsv": fiducials("0", POINTS),
}
NUMBERED = {
    "bare.txt": rows("{} {} {}"),
    "counted.pts": "Version 1.0\n3\n" + rows("{} {} {}"),
    "numpy.txt": "# z y x\n" + rows("{2} {1} {0}"),
    "pandas.csv": pd.DataFrame(POINTS).to_csv(index=False),
    "spaces.txt": "x y z\n" + rows("{} {} {}"),
    "xyz.csv": "x,y,z\n" + rows("{},{},{}"),
    "one.tps": "LM3=3\n" + rows("{} {} {}") + "ID=a\nSCALE=10\n",
    "scaled.TPS": "lm3=3\r\n" + rows("{} {} {}\r", POINTS / 10) + "SCALE=10\r\n",
}


@pytest.mark.parametrize("name", NAMED | NUMBERED)
def test_every_format_gives_the_same_markers(name):
    found = read(name, (NAMED | NUMBERED)[name])
    assert found.names == (NAMES if name in NAMED else ("1", "2", "3"))
    assert_allclose(found.points, POINTS)


def test_slicers_markers_are_in_lps_where_the_shape_fits_both_ways():
    centred = Shape(BOX.vertices - (2, 3.5, 0), BOX.faces)
    points = POINTS - (2, 3.5, 0)
    assert_allclose(read("a.mrk.json", markups("RAS", points * (-1, -1, 1)), centred).points, points)


@pytest.mark.parametrize(("space", "signs"), [("RAS", 1), ("LPS", (-1, -1, 1))])
def test_a_mesh_that_states_its_space_settles_it(space, signs):
    stl = (
        f"3D Slicer output. SPACE={space}".encode().ljust(80)
        + trimesh.creation.box((2, 4, 6)).export(file_type="stl")[80:]
    )
    points = POINTS - (2, 3.5, 4)
    assert_allclose(read("a.fcsv", fiducials("0", points), files.read({"a.stl": stl})).points, points * signs)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("index,axis-0,axis-1\n0,50,100\n1,150,200\n", ("0", "1")),
        (" ,Area,Mean,X,Y\n1,0,10,100,50\n2,0,10,200,150\n", ("1", "2")),
        ("name,x (px),y (px)\nnose,100,50\near,200,150\n", ("nose", "ear")),
    ],
    ids=["napari", "ImageJ", "units"],
)
def test_markers_and_part_lists_read_a_header_alike(text, names):
    found = read("a.csv", text, PICTURE)
    assert (found.names, found.points.tolist()) == (names, [[100, 50], [200, 150]])
    assert read_parts(text.encode(), labelled=False).to_numpy().tolist() == found.points.tolist()
    if "nose" in names:
        assert tuple(read_parts(text.encode(), labelled=True)["label"]) == names


TPS = (
    "LM=1\n1 1\nIMAGE=C:\\fish\\pike.jpg\nID=0\n"
    "LM=3\n10.0 280.0\n-1 -1\n390,5 20,0\nCURVES=1\nPOINTS=2\n5 5\n6 6\nIMAGE=C:\\fish\\Carp 1.JPG\nID=1\nSCALE=0.01\n"
)


def test_tps_counts_y_upward_and_its_specimen_is_found_by_name():
    found = read("fish.tps", TPS, PICTURE, specimen="carp 1.png").as_dict()
    assert {name: point.tolist() for name, point in found.items()} == {"1": [10, 20], "3": [390.5, 280]}


def test_a_table_on_a_picture_is_pixels_and_repeated_names_are_told_apart():
    found = read("a.csv", "part,x,y\nleg,1,2\nleg,3,4\n,5,6\n", PICTURE)
    assert (found.names, found.points.tolist()) == (("leg", "leg (2)", "3"), [[1, 2], [3, 4], [5, 6]])


BAD = {
    "flat.csv": ("x,y\n1,2\n", "2 coordinates.*a shape needs x, y and z"),
    "gap.csv": ("x,y,z\n1,2,3\n1,,3\n", "row 3.*missing"),
    "total.csv": (NAMED["plain.csv"].replace("tail,,,", "Total,6.5,12,13.75"), "is the sum"),
    "typo.csv": ("x,y,z\n1,2,o\n", "row 2.*not a number"),
    "open.csv": ("a,b,c,d\n1,2,3,4\n", "positions: a, b, c, d"),
    "empty.csv": ("", "is empty"),
    "cut.pp": (NAMED["meshlab.pp"][:-30], "cut off"),
    "none.pp": ("<PickedPoints/>", "0 markers"),
    "other.json": ("[1, 2]", "not really"),
    "voxels.fcsv": (fiducials("2", POINTS), "LPS or RAS"),
    "cut.tps": (NUMBERED["one.tps"][:25], "cut off"),
    "many.tps": (TPS, "2 specimens"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_cause(name):
    with pytest.raises(UserError, match=f"{name}.*({BAD[name][1]})"):
        read(name, BAD[name][0])

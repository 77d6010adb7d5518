"""Workbooks, MATLAB files, fonts and images give the same patterns as a clean table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from oracles import MODELS, design
from PIL import Image
from scipy.io import savemat

import amopt
from amopt.io import files

ON = np.array([[1, 0, 1, 1, 0, 0], [0, 0, 1, 0, 1, 1], [1, 1, 0, 0, 0, 1]])
FONT = """STARTFONT 2.1
FONT small
SIZE 3 75 75
FONTBOUNDINGBOX 3 3 0 -1
STARTPROPERTIES 1
FONT_ASCENT 2
ENDPROPERTIES
CHARS 2
STARTCHAR L
ENCODING 76
DWIDTH 3 0
BBX 3 3 0 -1
BITMAP
80
80
E0
ENDCHAR
STARTCHAR period
ENCODING 46
DWIDTH 3 0
BBX 1 1 1 0
BITMAP
80
ENDCHAR
ENDFONT
"""


def test_a_workbook_with_a_title_a_header_and_labels(tmp_path):
    book = Workbook()
    for row in [
        ["My patterns"],
        [],
        [None, *"abcdef"],
        *([k, *map(bool, r)] for k, r in zip("XYZ", ON, strict=True)),
    ]:
        book.active.append(row)
    book.create_sheet("blank")
    book.save(file := tmp_path / "p.xlsx")
    patterns = amopt.read_patterns(file)
    assert (patterns.on.tolist(), patterns.labels) == (ON.tolist(), tuple("XYZ"))
    book["blank"].append([1, 0])
    book.save(file)
    with pytest.raises(amopt.InputError, match="sheets Sheet and blank; choose one with `array`"):
        amopt.read_patterns(file)
    assert amopt.read_patterns(file, array="blank").n == 2


def test_matlab_columns_and_stacks(tmp_path):
    stack = np.moveaxis(ON.reshape(3, 2, 3), 0, -1)
    savemat(file := tmp_path / "p.mat", {"T": 2.0 * ON.T - 1, "stack": stack, "note": "text"})
    with pytest.raises(amopt.InputError, match="arrays T and stack; choose one with `array`"):
        amopt.read_patterns(file)
    for name, shape in [("T", None), ("stack", (2, 3))]:
        patterns = amopt.read_patterns(file, array=name, columns=True)
        assert (patterns.on.tolist(), patterns.shape) == (ON.tolist(), shape)


def test_columns_of_a_table_swap_labels_and_names(write):
    patterns = amopt.read_patterns(write("p.csv", ",X,Y\na,1,0\nb,1,1\nc,0,0\n"), columns=True)
    assert (patterns.labels, patterns.names, patterns["Y"].tolist()) == (
        ("X", "Y"),
        tuple("abc"),
        [0, 1, 0],
    )


def test_glyphs_are_placed_in_the_fonts_box(write):
    patterns = amopt.read_patterns(write("f.bdf", FONT), characters="L.")
    assert patterns.on.tolist() == [[1, 0, 0, 1, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 0, 0, 0, 0]]
    with pytest.raises(amopt.InputError, match="does not have 'K' and 'M'"):
        amopt.read_patterns(write("f.bdf", FONT), characters="K-M")


def test_a_folder_of_images_in_natural_order(tmp_path):
    dark = ON.reshape(3, 2, 3).astype(np.uint8)
    Image.fromarray(255 * (1 - dark[0])).save(tmp_path / "p2.BMP")
    Image.fromarray(np.stack([0 * dark[1]] * 3 + [255 * dark[1]], axis=2)).save(
        tmp_path / "p10.png"
    )
    Image.fromarray(60_000 - 50_000 * dark[2].astype(np.uint16)).save(tmp_path / "P11.png")
    (tmp_path / "notes.txt").write_text("not an image")
    patterns = amopt.read_patterns(tmp_path)
    assert (patterns.on.tolist(), patterns.labels) == (ON.tolist(), ("p2", "p10", "P11"))
    Image.new("L", (5, 5)).save(tmp_path / "p3.png")
    with pytest.raises(amopt.InputError, match=r"p3\.png: this is 5x5, and p2\.BMP is 2x3"):
        amopt.read_patterns(tmp_path)


@pytest.mark.parametrize(
    ("text", "flags", "neurons"),
    [
        ("p0,p1,p2,label\n0,13,9,0\n16,2,0,7\n", ["--threshold", 7], 3),
        ("1,0,-1\n-1,1,1\n", ["--threshold", 0], 3),
        ("1,1,\n0,,1\n", ["--empty", 0], 3),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(cli, write, text, flags, neurons):
    code, _, err = cli("design", write("p.csv", text))
    assert (code, flags[0] in err) == (2, True)
    assert f"2 patterns of {neurons} neurons" in cli("design", write("p.csv", text), *flags)[1]


def test_input_past_a_limit_is_refused(write, monkeypatch):
    with pytest.raises(amopt.InputError, match="the limit is"):
        design(np.broadcast_to(1, (2**15, 2**15)))
    with pytest.raises(amopt.InputError, match="past the limits"):
        design(np.ones((1, 2**20 + 1)))
    monkeypatch.setattr(files, "MAX_TEXT", 4)
    with pytest.raises(amopt.InputError, match="text is read up to"):
        amopt.read_patterns(write("p.csv", "1,0,1\n"))


def test_a_network_of_format_1_always_opens():
    network = amopt.load(MODELS.parent / "tests" / "format-1.npz")
    assert (network.dynamics, network.shape, network.spec.grid_radius) == ("cnn", (4, 3), 1)
    assert (network.spec.mask.nnz, network.spec.bits, network.memories.labels[0]) == (144, 5, "A")
    assert amopt.verify(network).margin == 14


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    book = Workbook()
    book.active.append([1, 0])
    book.save(folder / "p.xlsx")
    savemat(folder / "p.mat", {"p": ON})
    np.save(folder / "p.npy", ON)
    design(ON).network.save(folder / "p.npz")
    Image.new("L", (3, 2)).save(folder / "p.png")
    (folder / "p.bdf").write_text(FONT)
    return sorted(folder.iterdir())


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 5), st.floats(0, 1))
def test_a_file_cut_short_gives_patterns_or_a_message(samples, kind, share):
    whole, cut = samples[kind].read_bytes(), samples[kind].with_stem("cut")
    cut.write_bytes(whole[: int(share * len(whole))])
    try:
        assert amopt.read_patterns(cut).on.size
    except amopt.InputError as error:
        assert cut.name in str(error)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text(" \n\n,ab01-2.", max_size=30), st.sampled_from(["mask", "signs", "fixed"]))
def test_any_table_of_weights_gives_a_verdict_or_a_message(samples, text, option):
    (file := samples[0].with_name("table.csv")).write_text(text)
    patterns = amopt.Patterns(np.array([[True, False]]), names=("a", "b"))
    try:
        assert design(patterns, objective="feasible", **{option: file}).margin > 0
    except (amopt.InputError, amopt.Infeasible) as error:
        assert str(error)


def test_images_with_no_dark_or_no_light_pixel_need_a_threshold(tmp_path):
    Image.fromarray(np.uint8(1 - ON)).save(tmp_path / "p.png")
    with pytest.raises(amopt.InputError, match="from 0 to 1 of 255"):
        amopt.read_patterns(tmp_path)
    assert amopt.read_patterns(tmp_path, threshold=0.5).on.tolist() == [ON.ravel().tolist()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("about 0.9,.2,.3\n.1,.7,.8\n.6,.1,.2\n", "line 1, column 1"),
        ("a,b,c\n.1,.7,\n.6,.1,\n", "line 2, column 3: this cell is empty"),
    ],
)
def test_a_fault_in_a_grey_table_costs_no_neuron(write, text, message):
    with pytest.raises(amopt.InputError, match=message):
        amopt.read_patterns(write("p.csv", text), threshold=0.5)


@pytest.mark.parametrize(
    "text",
    [
        "row,col,value\n1,0,0.5\n",
        "0 1 {'weight': 0.5}\n",
        "\t\t\t\n0.5\t\t\t\n\t\t\t\n\t\t\t\n",
        ";;;\n0,5;;;\n;;;\n;;;\n",
        "0,1,2,3\n,,,\n0.5,,,\n,,,\n,,,\n",
        ",0,1,2,3\n0,,,,\n1,0.5,,,\n2,,,,\n3,,,,\n",
    ],
)
def test_stuck_cells_as_people_list_them(write, text):
    fixed = design([[1, 1, 1, 1]], fixed=write("f.csv", text)).network.spec.fixed
    assert (np.argwhere(np.isfinite(fixed)).tolist(), fixed[1, 0]) == ([[1, 0]], 0.5)

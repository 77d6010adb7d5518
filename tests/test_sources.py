"""Every source goes one way to a table, and what can be read two ways is refused."""

import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from openpyxl import Workbook
from oracles import MODELS, design
from PIL import Image
from scipy import sparse
from scipy.io import savemat
from test_formats import FONT

import amopt
from amopt.analysis import robustness
from amopt.io.models import Model
from amopt.synthesis import rules

T, L, RING = "111010010", "100100111", "111101111"
GENES = amopt.Patterns(np.array([[1, 0, 1, 1], [0, 1, 0, 0]]) > 0, names=tuple("ABCD"))
SIGNS = [[0, -1, 0, 0], [-1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]


def bits(source, *shape, **options):
    return ["".join(map(str, 1 * row)) for row in amopt.read_patterns(source, *shape, **options).on]


def table(option, source, patterns=GENES):
    found = getattr(Model.of(patterns, **{option: source}).problem().spec, option)
    return found.toarray() if sparse.issparse(found) else found


@pytest.mark.parametrize(
    ("text", "shape", "expected"),
    [
        ("111\n 1 \n 1 \n\n111\n1 1\n111\n", None, [T, RING]),
        ("1 1\n 1 \n1 1\n\n111\n1 1\n111\n", None, ["101010101", RING]),
        ("111\n 1\n 1\n", None, [T]),
        ("111 \n 1  \n 1\n\n \n111\n1 1\n111\n", None, [T, RING]),
        ("1 1 1\n", None, ["111"]),
        ("#\n \n#\n", "3x2", ["100010"]),
        ("1,1,1,-1,1,-1,-1,1,-1,1,-1,-1,1,-1,-1,1,1,1\n", "3x3", [T, L]),
        ("1 1 1\n0 1 0\n0 1 0\n1 0 0\n1 0 0\n1 1 1\n", "3x3", [T, L]),
        ("\n".join(T + L), "3x3", [T, L]),
        (",a,b\n,1,0\n,0,1\n", None, ["10", "01"]),
        ("Title,,\nid,a,b\n,1,0\n,0,1\n", None, ["10", "01"]),
        (",1,0,1\n,0,1,1\n", None, ["101", "011"]),
    ],
)
def test_ordinary_text(write, text, shape, expected):
    assert bits(write("p.txt", text), shape) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("7,0,255,200,0\n2,255,0,0,180\n4,0,0,255,255\n", {"threshold": 127}, "1 .*`labels` first"),
        ("0,9,9,0,0,3,9,9,0,8\n9,0,0,9,9,9,0,1,9,2\n", {"threshold": 7}, "`labels` (first|last)"),
        ("1,0,1,7\n0,1,1,2\n1,1,0,4\n", {}, "column 4 .*`labels` last"),
        ("states,flag,share\n1_0_1,1,0.6\n0_1_0,1,0.4\n", {}, "column 1 holds bits"),
        ("101,1,0.6\n010,1,0.4\n", {"threshold": 0.5}, "column 1 holds bits"),
        ("L:\nX..\nX..\nXXX\n\nO:\nXXX\nX.X\nXXX\n", {}, 'line 6.*"> A"'),
        ("###\n #\n #\n \n#\n#\n###\n", {}, "line 4 holds only spaces"),
        ("101\n010\n101\n\n111\n101\n101\n111\n", {}, "empty lines cut"),
        ("1,0,1,1,0,0,1,0\n0,0,1,1,0,1,1,0\n", {"shape": "2x2"}, "has 4 cells"),
        ("?,?,?,1\n1,0,0,1\n0,1,1,1\n", {}, "line 1, column 1"),
    ],
)
def test_two_readings_are_refused(write, text, options, message):
    with pytest.raises(amopt.InputError, match=message):
        amopt.read_patterns(write("p.csv", text), **options)


def test_the_option_labels_settles_a_column_of_classes(write):
    file = write("p.csv", "7,0,255,200,0\n2,255,0,0,180\n4,0,0,255,255\n")
    assert bits(file, threshold=127, labels="first") == ["0110", "1001", "0011"]
    assert amopt.read_patterns(file, threshold=127, labels="first").labels == ("7", "2", "4")
    assert bits(file, threshold=127, labels="none")[0] == "00110"
    assert bits(write("q.csv", "A,1,0\nB,0,1\n"), labels="first") == ["10", "01"]


def test_several_files_are_labelled_by_name(cli, write, tmp_path):
    files = write("t.txt", "1 1 1\n0 1 0\n0 1 0\n"), write("l.txt", "1 0 0\n1 0 0\n1 1 1\n")
    assert bits(tmp_path, "3x3") == [L, T]
    assert amopt.read_patterns(files, "3x3").labels == ("t", "l")
    assert cli("design", *files, "--shape", "3x3", "--json")[1]["patterns"] == 2
    assert "give --shape 3x3" in cli("design", tmp_path)[2]
    assert cli("design", *files, "--shape", "3x3", "-o", files[1])[0] == 2


def test_characters_choose_among_labelled_pictures():
    letters = amopt.read_patterns(MODELS / "fixed5x7.txt", characters="A-Z")
    assert np.array_equal(letters.on, amopt.read_patterns(MODELS / "letters5x7.txt").on)


def test_pictures_that_matlab_flattened(tmp_path, caplog):
    pictures = np.random.default_rng(0).integers(2, size=(2, 4, 3))
    savemat(file := tmp_path / "p.mat", {"P": np.column_stack([p.ravel("F") for p in pictures])})
    with caplog.at_level(logging.INFO, "amopt"):
        amopt.read_patterns(file, "4x3", columns=True)
    assert "`cell_order` columns" in caplog.text
    read = amopt.read_patterns(file, "4x3", columns=True, cell_order="columns")
    assert np.array_equal(read.on, pictures.reshape(2, 12))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.topo", "Source Target Type\nA B 2\nB A 2\nA C 1\n"),
        ("e.txt", "A B -2\nB A -1\nA C 2\n"),
        ("e.sif", "A\t-1\tB\nB\t-1\tA\nA\t1\tC\nD\n"),
        ("e.sif", "A inhibits B\nB inhibits A\nA activates C\n"),
        ("e.csv", ",target,source,weight\n0,B,A,-1\n1,A,B,-1\n2,C,A,1\n"),
        ("e.csv", "0,1,2\nA,B,-1\nB,A,-1\nA,C,1\n"),
        ("e.csv", "Links\nsource,sign,target,paper\nA,-,B,x\nB,-,A,y\nA,+,C,z\n"),
        ("e.txt", "A B {'sign': -1, 'weight': 0.5}\nB A {'weight': -2}\nA C {'sign': '+'}\n"),
    ],
)
def test_edge_lists(write, name, text):
    assert table("signs", write(name, text)).tolist() == SIGNS
    assert np.array_equal(table("mask", write(name, text)), np.abs(SIGNS))


def test_a_graph_and_its_files_give_one_answer(tmp_path):
    graph = nx.DiGraph([("A", "B", {"sign": -1, "weight": 0.5}), ("B", "A", {"weight": -1.0})])
    graph.add_edge("A", "C", sign=1, weight=-0.5)
    nx.write_edgelist(graph, tmp_path / "e.txt")
    nx.write_graphml(graph, tmp_path / "e.graphml")
    for source in (graph, tmp_path / "e.txt", tmp_path / "e.graphml"):
        assert table("signs", source).tolist() == SIGNS
        assert table("upper", source)[2, 0] == -0.5
    assert table("signs", nx.DiGraph([("A", "B", {"sign": "+"})]))[1, 0] == 1
    with pytest.raises(amopt.InputError, match="another value"):
        table("signs", nx.MultiDiGraph([("A", "B", {"sign": 1}), ("A", "B", {"sign": -1})]))


def test_masks_that_amopt_and_scipy_wrote(tmp_path):
    network = amopt.Network(SIGNS, 0, GENES)
    amopt.export(network, tmp_path / "n.graphml")
    sparse.save_npz(tmp_path / "m.npz", sparse.csr_array(np.abs(SIGNS)))
    Image.fromarray(np.uint8(255 * np.equal(SIGNS, 0))).save(tmp_path / "m.png")
    for name in ("n.graphml", "m.npz", "m.png"):
        assert np.array_equal(table("mask", tmp_path / name), np.abs(SIGNS))


@pytest.mark.parametrize("option", ["mask", "signs", "upper"])
@pytest.mark.parametrize("names", [list("ABCD"), range(4)])
def test_a_data_frame_is_matched_by_name_as_its_csv_is(tmp_path, option, names):
    expected = {"mask": np.abs(SIGNS), "upper": np.where(SIGNS, SIGNS, np.nan)}.get(option, SIGNS)
    frame = pd.DataFrame(expected, names, names).iloc[[2, 0, 3, 1], [3, 1, 0, 2]]
    frame.to_csv(tmp_path / "t.csv")
    for source in (frame, tmp_path / "t.csv"):
        assert np.array_equal(table(option, source), expected, equal_nan=True)


def test_data_frames_of_patterns_and_probes():
    frame = pd.DataFrame({"a": [True, False], "b": [0, 1], "c": [1.0, 1.0]}, ["x", "y"])
    for source in (frame, frame.convert_dtypes()):
        read = amopt.read_patterns(source)
        assert (bits(read), read.names, read.labels) == (["101", "011"], tuple("abc"), tuple("xy"))
    assert design(frame).network.recall(frame[["c", "b", "a"]]).reached.tolist() == [0, 1]
    plain = amopt.read_patterns(pd.DataFrame([[1, 0], [0, 1]], columns=[10, 20]))
    assert (bits(plain), plain.names, plain.labels) == (["10", "01"], (), ())


@pytest.mark.parametrize(
    ("value", "message"),
    [("=-A1", "B2 holds a formula"), ("#REF!", "B2 holds #REF!"), (1, "A2:B2 are merged")],
)
def test_a_workbooks_cell_never_vanishes(tmp_path, value, message):
    book = Workbook()
    for row in ([1, 1], [1, value]):
        book.active.append(row)
    if value == 1:
        book.active.merge_cells("A2:B2")
    book.save(file := tmp_path / "p.xlsx")
    for job in (lambda: bits(file), lambda: table("upper", file, [[1, 1]])):
        with pytest.raises(amopt.InputError, match=message):
            job()


def test_bounds_are_never_shifted_or_lost(write):
    for text in ("1,1\n#REF!,1\n", ",,\n,1,\n", ",\n1,\n,\n"):
        with pytest.raises(amopt.InputError):
            table("upper", write("u.csv", text), [[1, 1]])
    for text in ("0.5,,\n,,\n,,\n", "Limits,\n0.5,\n,\n", ",a,b,\na,0.5,,\n,,,\nb,,,\n,,,\n"):
        found = table("upper", write("u.csv", text), [[1, 1]])
        assert np.array_equal(found, [[0.5, np.nan], [np.nan] * 2], equal_nan=True)


def test_images_are_read_as_a_viewer_shows_them(tmp_path, caplog):
    dark = np.array([[1, 0, 0], [1, 1, 0]])
    turned = Image.fromarray(np.uint8(255 - 255 * np.rot90(dark)))
    turned.save(tmp_path / "turned.tif", tiffinfo={274: 6})
    Image.fromarray(np.uint16(65535 * dark)).save(tmp_path / "negative.tif", tiffinfo={262: 0})
    Image.fromarray(np.uint16(900 * dark)).save(tmp_path / "clear.png", transparency=0)
    for name in ("turned.tif", "negative.tif", "clear.png"):
        assert bits(tmp_path / name) == ["100110"], name

    photo = Image.fromarray(np.uint8(np.kron(200 - 150 * dark, np.ones((8, 8))) + np.arange(24)))
    photo.save(tmp_path / "p.jpg", "MPO", save_all=True, append_images=[photo.resize((3, 2))])
    with caplog.at_level(logging.INFO, "amopt"):
        assert amopt.read_patterns(tmp_path / "p.jpg").on.sum() == 3 * 64
    assert "black and white" in caplog.text


def test_fonts_are_whole_or_refused(write):
    bare = FONT.replace("STARTPROPERTIES 1\nFONT_ASCENT 2\nENDPROPERTIES\n", "")
    for text in (FONT.replace("2.1", "2.2"), FONT.replace("FONT small", "COMMENT ©\nFONT s"), bare):
        assert bits(write("f.bdf", text), characters="L") == [L]
    for text, message in [
        (FONT[: FONT.index("STARTCHAR period")], "not a whole BDF"),
        (FONT.replace("BBX 3 3", "BBX 20000 20000"), "past the limits"),
        (FONT.replace("80\n80\n", "80\n"), "not 3 rows"),
    ]:
        with pytest.raises(amopt.InputError, match=message):
            bits(write("f.bdf", text))


def test_other_arrays_of_a_file_are_left_alone(tmp_path):
    np.savez(tmp_path / "p.npz", x=[[1, 0]], labels=np.array([{}], object))
    huge = sparse.csc_array(([1.0], ([0], [0])), shape=(10**6, 10**6))
    savemat(tmp_path / "p.mat", {"patterns": [[1, 0]], "huge": huge})
    assert bits(tmp_path / "p.npz") == bits(tmp_path / "p.mat") == ["10"]
    with pytest.raises(amopt.InputError, match="the limit is"):
        bits(tmp_path / "p.mat", array="huge")


def test_input_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    savemat(file := tmp_path / "p.mat", {"p": np.zeros((300, 300))}, do_compression=True)
    monkeypatch.setattr("amopt.io.arrays.MAX_UNPACKED", 100_000)
    with pytest.raises(amopt.InputError, match="the limit is 4 GB"):
        bits(file)
    (file := tmp_path / "p.csv").write_text("1,0\n" * 1_200_000)
    monkeypatch.delattr("amopt.io.sources.text_cells")
    with pytest.raises(amopt.InputError, match="past the limits"):
        bits(file)
    with pytest.raises(amopt.InputError, match="up to 4,096 neurons"):
        amopt.compare(np.ones((1, 4097)))


def test_every_function_takes_a_path(tmp_path, write):
    patterns, net, probe = MODELS / "stick.csv", tmp_path / "n.npz", write("q.csv", "1,1,1\n")
    network = design(patterns).network
    network.save(net)
    assert amopt.trajectory(net, probe).states.tolist() == [[1, 1, 1]]
    assert network.recall(probe).reached.tolist() == [0]
    assert amopt.noisy_probes(MODELS / "stick.toml", 0.4)[0].shape == (3, 3)
    assert amopt.joint_states(patterns, [[0, 1], [2]]) == 4
    assert amopt.verify(amopt.Network(network.weights, network.bias, patterns)).stored
    assert rules.hebb(patterns).n == robustness.scaled(net, 2).n == 3
    for plot in (amopt.plot.patterns, amopt.plot.weights, amopt.plot.mask, amopt.plot.margins):
        assert plot(net, ax=Figure().subplots()).has_data()
    assert amopt.plot.film(net, probe, ax=Figure().subplots()).has_data()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.sif", "A inhibits B\nA\tactivates\tC\nD\n"),
        ("e.csv", "Source,Target,Type,Weight\nA,B,Directed,-1\nA,C,Directed,2\n"),
        ("e.csv", ",source,target,sign\n2,A,B,-1\n0,A,C,1\n"),
    ],
)
def test_edges_as_other_programs_write_them(write, name, text):
    expected = table("signs", write("plain.txt", "A B -1\nA C 1\n"))
    assert np.array_equal(table("signs", write(name, text)), expected)
    assert np.count_nonzero(expected) == 2


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("signs", "A B 2\nA C 1\n", "RACIPE"),
        ("signs", "A B {}\n", "has a sign"),
        ("mask", "A B C\nB A\n", "needs a number"),
    ],
)
def test_edges_that_would_lose_their_meaning_are_refused(write, option, text, message):
    with pytest.raises(amopt.InputError, match=message):
        table(option, write("e.txt", text))


@pytest.mark.parametrize("index", [[("wt", 0), ("wt", 1), ("ko", 0)], [0, 1, 0]])
def test_an_index_is_never_a_neuron(index):
    frame = pd.DataFrame(np.eye(3, dtype=int), pd.Index(index), list("abc"))
    assert np.array_equal(amopt.read_patterns(frame), np.eye(3))


def test_no_column_is_lost_or_gained(write):
    read = amopt.read_patterns
    assert read(write("a.csv", "1,,1\n,,1\n1,,\n"), empty=0).values.tolist()[0] == [1, 0, 1]
    assert read(write("b.csv", "Unnamed: 0,a,b,c\n0,1,0,1\n1,0,1,1\n")).names == tuple("abc")
    assert read(write("c.csv", "id,label,a,b\n7,x,1,0\n9,y,0,1\n")).labels == ("x", "y")
    digits = "0" + ",0,255,9" * 3 + "\n1" + ",200,0,0" * 3
    with pytest.raises(amopt.InputError, match="`labels` first"):
        read(write("d.csv", digits), threshold=127)

import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import MODELS, design

import amopt

ROWS = [[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0], [0, 1, 1, 1]]
CLEAN = "1,0,1,1\n0,0,1,0\n1,1,0,0\n0,1,1,1\n"


def labelled(form):
    return "".join(form.format(k, "ABCD"[k], row) for k, row in enumerate(CLEAN.split()))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " ", "   ", ", ", "|", "")),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("0\n1", "0\n\n1"),
        CLEAN.replace("0", "-1").replace(",1", ",+1"),
        CLEAN.replace("1", "1.0e+00"),
        CLEAN.replace(",", ";").replace("1", "1,0").replace(";0", ";0,0"),
        CLEAN.replace("1", "TRUE").replace("0", "false"),
        CLEAN.replace("1", '"1"'),
        "My patterns, run 2\n\n" + CLEAN,
        "My patterns,,,\na,b,c,d\n" + CLEAN,
        "# a,b,c,d\n" + CLEAN + "# the end\n",
        "0,1,2,3\n" + CLEAN,
        "#0,1,1,0\n" + CLEAN + "# pattern 2\n",
        str(np.array(ROWS)),
        "p = " + str(ROWS).replace("], ", "],\n"),
        CLEAN.replace(",", " ").replace("\n", ";\n"),
        CLEAN.replace("\n", " # a note\n"),
        labelled("{1}: {2}\n"),
        "|a|b|c|d|\n|---|---|---|---|\n" + labelled("|{2}|\n").replace(",", "|"),
        "Id,b,c,d\n" + CLEAN,
        ",0,1,2,3\n" + labelled("{0},{2}\n"),
        labelled("{1},{2}\n"),
        labelled("{0},{2},{1}\n"),
        labelled("{1} {2}\n").replace(",", ""),
        "a,b,c,d,Label\n" + labelled("{2},1\n"),
        "".join(f",{row}\n" for row in CLEAN.split()),
    ],
)
def test_tables_as_people_save_them(write, text):
    assert amopt.read_patterns(write("p.csv", text)).on.tolist() == ROWS


def test_labels_names_and_coding_are_kept(write):
    patterns = amopt.read_patterns(write("p.csv", "name,a,b,c,d\n" + labelled("{1},{2}\n")), "2x2")
    assert (patterns.labels, patterns.names) == (tuple("ABCD"), tuple("abcd"))
    assert (patterns.states, patterns.shape) == ("binary", (2, 2))
    assert patterns["B"].tolist() == ROWS[1]


PICTURES = "> L\n#..\n#..\n###\n\n> T\n###\n.#.\n.#.\n"
BARE = "#..\n#..\n###\n\n###\n.#.\n.#.\n"


@pytest.mark.parametrize(
    "text",
    [
        PICTURES,
        PICTURES.replace("\n\n", "\n"),
        PICTURES.replace("\n", "  \r\n"),
        PICTURES.replace("\n", "\n\n", 1),
        "Two letters\n" + PICTURES,
        PICTURES.replace("#", "1").replace(".", "0"),
        PICTURES.replace("#", "1 ").replace(".", "-1 "),
        BARE,
        BARE.replace("#", "1").replace(".", "0"),
        BARE.replace("#", "# ").replace(".", ". "),
        "3 3 2\n\n" + BARE.replace("#", "*"),
        BARE.replace("\n\n", "\n---\n"),
        BARE.replace("#", "X").replace(".", "O"),
        "X\nX\nXXX\n\nXXX\n X\n X\n",
    ],
)
def test_pictures_as_people_draw_them(write, text):
    patterns = amopt.read_patterns(write("p.txt", text))
    assert patterns.on.tolist() == [[1, 0, 0, 1, 0, 0, 1, 1, 1], [1, 1, 1, 0, 1, 0, 0, 1, 0]]
    assert (patterns.shape, patterns.states) == ((3, 3), "bipolar")
    assert patterns.labels == (("L", "T") if ">" in text else ())


def test_blocks_of_numbers_are_ambiguous_until_a_shape_is_given(write):
    file = write("p.txt", BARE.replace("#", "1 ").replace(".", "0 "))
    with pytest.raises(amopt.InputError, match="give `shape` 3x3"):
        amopt.read_patterns(file)
    assert np.shape(amopt.read_patterns(file, "3x3").on) == (2, 9)
    assert np.shape(amopt.read_patterns(file, "1x3").on) == (6, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("1,0,1\n1,0\n0,0,1\n", "line 2: this row has 2 values and the others have 3"),
        ("1,0,1\n1,2,0\n", "line 2, column 2: 2 is not a state"),
        ("1,0,1\n1,-1,0\n", "line 2, column 2: -1 mixes two codings"),
        ("1,0,1\n1,,0\n", "line 2, column 2: this cell is empty"),
        ("1,x,1\n1,0,0\n", "line 1, column 2: 'x' is not a number"),
        ("l,0,1\n1,0,0\n0,1,1\n", "line 1, column 1: 'l' is not a number"),
        ("1,0,nan\n1,0,0\n", "line 1, column 3: 'nan' is not a number"),
        ("1 0 1\n1,0,0\n0,1,1\n", "line 1: this row has 1 values"),
        ("1O10\n0110\n0111\n", "line 1, column 1: '1O10' is not a number"),
        ("#N/A,1,0\n1,0,0\n0,1,1\n", "line 1, column 1: '#N/A' is not a number"),
        ("1,0,NA\n1,1,NA\n0,1,1\n", "line 1, column 3: 'NA' is not a number"),
        ("1,0,0\n1,0,0\n1,1,1\n,,\n1,1,1\n0,1,0\n0,1,0\n", "give `shape` 3x3"),
        ("101\n10\n111\n", "line 2: this row has 2 values"),
        (PICTURES.replace("#..", "#.", 1), "line 2: this row has 2 pixels and the others have 3"),
        (PICTURES + "...\n", "line 6: this picture has 4 rows and the others have 3"),
        (PICTURES.replace(".#.", ".?.", 1), "line 8, column 2: '\\?' is not a pixel"),
        ("3 3 5\n\n" + BARE, "promises 5 pictures"),
    ],
)
def test_faults_name_their_place(write, text, message):
    with pytest.raises(amopt.InputError, match=f"p.csv.*{message}"):
        amopt.read_patterns(write("p.csv", text))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.text(' \n\n,;01-.#>x"2\t', max_size=40))
def test_any_text_gives_patterns_or_a_message(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "fuzz.txt"
    file.write_text(text)
    try:
        assert amopt.read_patterns(file).on.size
    except amopt.InputError as error:
        assert "fuzz.txt" in str(error)


def test_numpy_files(tmp_path):
    np.save(tmp_path / "p.npy", np.reshape(ROWS, (4, 2, 2)))
    np.savez(tmp_path / "two.npz", a=ROWS, b=ROWS)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    assert amopt.read_patterns(tmp_path / "p.npy").shape == (2, 2)
    with pytest.raises(amopt.InputError, match="holds the arrays a and b"):
        amopt.read_patterns(tmp_path / "two.npz")
    with pytest.raises(amopt.InputError, match="Python objects"):
        amopt.read_patterns(tmp_path / "objects.npy")


def test_a_model_names_files_relative_to_itself_and_keywords_override_it(write):
    write("p.csv", "a,b\n1,1\n-1,-1\n")
    write("m.csv", ",b,a\nb,0,1\na,0,0\n")
    model = write("model.toml", 'patterns = "p.csv"\nmask = "m.csv"\nmax-weight = 5\n')
    assert design(model, max_weight=2).network.weights.tolist() == [[2, 0], [2, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('patterns = "p.csv"\nradius = 1', "unknown option 'radius'; did you mean 'grid_radius'"),
        ('patterns = "p.csv"\ntie = "up"', "`tie` should be 'on', 'off' or 'keep', not 'up'"),
        ("symmetric = true", "a model file names its patterns"),
        ("patterns = p.csv", "this is not valid TOML.*line 1"),
    ],
)
def test_faults_in_a_model(write, text, message):
    with pytest.raises(amopt.InputError, match=f"m.toml: {message}"):
        design(write("m.toml", text))


def test_a_saved_network_opens_whole(tmp_path):
    mask = np.random.default_rng(0).random((25, 25)) < 0.9
    network = design(MODELS / "quadrants.toml", mask=mask, tie="keep", states="binary").network
    network.save(tmp_path / "net.npz")
    again = amopt.load(tmp_path / "net.npz")
    assert np.array_equal(np.load(tmp_path / "net.npz")["weights"], network.weights)
    for name in ("weights", "bias", "patterns", "dynamics", "states", "tie", "shape"):
        assert np.array_equal(getattr(again, name), getattr(network, name))
    assert again.memories.labels == network.memories.labels
    assert np.array_equal(again.spec.mask.toarray(), mask)
    assert again.spec.group == network.spec.group
    with pytest.raises(amopt.InputError, match="has `states` binary"):
        amopt.load(tmp_path / "net.npz", states="bipolar")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    (tmp_path / "net.npz").write_bytes(b"earlier")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(amopt.InputError, match="no space left"):
        design(ROWS).network.save(tmp_path / "net.npz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_damaged_foreign_and_newer_networks(tmp_path):
    file = tmp_path / "net.npz"
    design(ROWS).network.save(file)
    whole, arrays = file.read_bytes(), dict(np.load(file))
    for cut in range(0, len(whole) - 1, 97):
        file.write_bytes(whole[:cut])
        with pytest.raises(amopt.InputError, match="cut short"):
            amopt.load(file)
    for content, message in [
        (arrays | {"format": 99}, "upgrade amopt"),
        (arrays | {"header": json.dumps({"a": 1})}, "header"),
        ({"weights": np.eye(2)}, "lacks bias and patterns"),
        ({"weights": np.eye(3), "bias": [0, 0], "patterns": [[1, 1]]}, r"need \(2, 2\)"),
        ({"weights": [[np.nan]], "bias": [0], "patterns": [[1]]}, "NaN"),
    ]:
        np.savez(file, **content)
        with pytest.raises(amopt.InputError, match=message):
            amopt.load(file)


def test_names_are_matched_or_refused(write):
    patterns = write("p.csv", "a,b,c\n1,1,0\n0,0,1\n")
    network = design(patterns).network
    assert amopt.recall(network, write("q.csv", "C,A,B\n0,1,1\n")).steps.tolist() == [0]
    with pytest.raises(amopt.InputError, match=r"m.csv: its names .*\(c and x\)"):
        design(patterns, mask=write("m.csv", "a,b,x\n" + "1,1,1\n" * 3))
    with pytest.raises(amopt.InputError, match=r"is no \.npz file"):
        network.save(patterns)

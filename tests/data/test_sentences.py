from pathlib import Path

import conllu
import pytest

from foundations import InputError
from foundations.data.text import treebanks
from foundations.data.text.parallel import read_pairs
from foundations.text.tagging import Segmenter, most_frequent_tags


def rows(*lines):
    return "".join("\t".join([*line.split(), *"_" * (10 - len(line.split()))]) + "\n" for line in lines)


VOY = "# sent_id = 1\n" + rows("1 Voy _ VERB", "2-3 al", "2 a _ ADP", "3 el _ DET", "4 río _ NOUN", "4.1 voy _ VERB")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_multiword_tokens_and_empty_nodes_are_kept_and_are_not_words(tmp_path, encoding):
    (path := tmp_path / "t").write_bytes(f"{VOY}\n\n{VOY}".replace("\n", "\r\n").encode(encoding))
    first, second = treebanks.read_treebank(path).sentences
    assert first.words == [word["form"] for word in conllu.parse(VOY)[0] if isinstance(word["id"], int)]
    assert second.tags("upos") == ["VERB", "ADP", "DET", "NOUN"] and second.contractions() == [("al", ["a", "el"])]
    assert treebanks.written([first]) == VOY + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VOY + "5\tya\n", "line 8: .* has 2"),
        (VOY.replace("\t", " "), "line 2: .* tabs"),
        (VOY + rows("x ya"), "line 8: 'x' is not an id"),
        (VOY + rows("1 ya"), "line 8: .* a blank line must end"),
        (VOY + rows("5-6 del", "5 de"), "line 8: the sentence ends"),
        (VOY + rows("5-7 dela", "5-6 del", "5 de", "6 el"), "line 8: the sentence ends"),
        (VOY + rows('5 ","'), "line 8: a spreadsheet"),
        (VOY.replace("río", ""), "line 6: column 2 is empty"),
    ],
)
def test_a_malformed_line_is_named(text, message):
    with pytest.raises(InputError, match=message):
        treebanks.parse(text, Path("t"))


def test_a_treebank_with_a_bad_first_line_is_not_taken_for_prose():
    assert treebanks.is_conllu("ID\tFORM\n" + VOY) and not treebanks.is_conllu("1 day\nlater\ton")


def test_plain_text_is_cut_as_the_treebank_was():
    segmenter = Segmenter.of(
        ["Mr.", "no", "no", "no."], [("del", ["de", "el"])] * 3 + [("don't", ["do", "n't"]), ("ya", "ya")]
    )
    found = segmenter.sentences('Mr. Pi said "no." Del río, 3.5 isn’t a@b.org! ¿Ya?')
    written = conllu.parse(treebanks.written(map(treebanks.sentence_of, found)))
    assert [[word["form"] for word in own if isinstance(word["id"], int)] for own in written] == [
        ["Mr.", "Pi", "said", '"', "no", ".", '"'],
        ["De", "el", "río", ",", "3.5", "is", "n’t", "a@b.org", "!"],
        ["¿", "Ya", "?"],
    ]
    assert written[1].metadata["text"] == "Del río, 3.5 isn’t a@b.org!" and written[1][0]["id"] == (1, "-", 2)


def test_the_baseline_takes_each_words_commonest_tag_and_else_the_commonest_of_all():
    assert most_frequent_tags("aaabcd", "XYYZZZ", "abe") == ["Y", "Z", "Z"]


@pytest.mark.parametrize(
    "text",
    [
        'Say "no", Ana.\tDi "no".\n\nGo.\t Ve. \n\n',
        'english\tspanish\r\n"Say ""no"", Ana."\t"Di ""no""."\r\nGo.\tVe.',
        'Say "no", Ana.\tDi "no".\tCC-BY 2.0 (France) #1\nGo.\tVe.\tCC-BY 2.0 (France) #2\n',
        'target_text\tsource_text\nDi "no".\tSay "no", Ana.\nVe.\tGo.',
        '"id"\t"en"\t"es"\n1\t"Say ""no"", Ana."\t"Di ""no""."\n2\t"Go."\t"Ve."',
        '"en"\t"es"\n"Say \\"no\\", Ana."\t"Di \\"no\\"."\n"Go."\t"Ve."',
        '0\t1\nSay "no", Ana.\tDi "no".\nGo.\tVe.',
        'Scots\ttranslation\nSay "no", Ana.\tDi "no".\nGo.\tVe.',
        '1\tSay "no", Ana.\t7\tDi "no".\n2\tGo.\t9\tVe.\n',
    ],
)
def test_pairs_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "a,b").write_bytes(text.encode())
    assert read_pairs(str(tmp_path / "a,b")).pairs == [('Say "no", Ana.', 'Di "no".'), ("Go.", "Ve.")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a\nb\nc\n", "x\ny\n\n"], "has 3 lines and 1 has 2, so line 3 of 0"),
        (["a\nb\nc\n", "x\n \nz\n"], "1, line 2 is empty"),
        (["a\tx\n\nb\t\n"], "line 3: the translation is empty"),
        (["a\tx\n\ty\n"], "line 2: the source is empty"),
        (["a x\n"], "line 1 has one column"),
        (["a\tx\nb\ty\tz\n"], "line 2: 3 cells"),
        (["a\tx\tm\n"], "3 columns of text"),
        (["\n"], "no pair"),
        (["1\ta\n2\tb\n3\tc\n"], "only numbers the lines"),
    ],
)
def test_bad_pairs_are_refused_with_their_line(tmp_path, monkeypatch, files, message):
    monkeypatch.chdir(tmp_path)
    for name, text in enumerate(files):
        Path(str(name)).write_text(text)
    with pytest.raises(InputError, match=message):
        read_pairs(",".join(map(str, range(len(files)))))

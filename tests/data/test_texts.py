import gzip
import io
import re
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest

from foundations import InputError
from foundations.data.tables.encoding import Field
from foundations.data.tables.frames import Layout
from foundations.data.text import word_files
from foundations.data.text.labelled import read_examples
from foundations.data.text.matching_texts import read_texts_like
from foundations.data.text.texts import read_text
from foundations.data.text.vectors import read_vectors
from foundations.text.lexicon import Lexicon

TEXT = "¿Qué año pasó?\nÉl dijo “sí” — y rió\n"


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


FIRST, SECOND = TEXT.splitlines()
SAVED = {
    **{name: TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "crlf": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "zip": zipped({"b.txt": f"{SECOND}\n".encode("cp1252"), "README": "not this", "a.txt": FIRST}),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_text_reads_the_same_however_it_was_saved(save, way):
    assert read_text(save(SAVED[way])).text == TEXT


def test_the_limit_on_bytes_is_for_a_whole_folder(save, tmp_path, monkeypatch):
    monkeypatch.setattr("foundations.data.content.MAX_BYTES", 10**6)
    save("a" * 600_000, "1.txt"), save("b" * 600_000, "2.txt")
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(tmp_path)


def test_a_folder_is_its_files_in_order(save, tmp_path):
    save(SECOND + "\n", "2.txt"), save(FIRST, "1.txt"), save(b"\0\1", ".hidden")
    assert read_text(tmp_path).text == TEXT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "empty"),
        (b"%PDF-1.4", "PDF"),
        (rb"{\rtf1\ansi Hello\par}", "rich-text"),
        (gzip.compress(tarfile.TarInfo("a.txt").tobuf(), mtime=0), "unpack it"),
        ("version https://git-lfs.github.com/spec/v1\nsize 5\n", "git lfs pull"),
        ("S -> N 'y' S | N\0\nN -> 'año' | 'mes'\n", "binary"),
        (bytes(range(1, 256)), "binary"),
        ("привет мир\n".encode("cp1251"), "save it as UTF-8"),
    ],
)
def test_what_is_no_text_is_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_text(save(content))


TEXTS = [
    '"Muy" bueno, de verdad',
    "#1 en nada; malo",
    "me encantó",
    "no sirve, no lo compren",
    "bien hecho",
    "NA o casi",
]
LABELS = ["pos", "neg"] * 3


def lines(form, header="", quote=False):
    cells = ['"{}"'.format(text.replace('"', '""')) if quote else text for text in TEXTS]
    return header + "".join(
        form.format(label=label, text=text, i=i) + "\n"
        for i, (label, text) in enumerate(zip(LABELS, cells, strict=True))
    )


LABELLED = {
    "label and sentence": lines("{label} {text}"),
    "fastText": lines("__label__{label} {text}"),
    "tab first": lines("{label}\t{text}"),
    "tab last": lines("{text}\t{label}"),
    "tab with a header": lines("{text}\t{label}", "sentence\tlabel\n"),
    "unquoted commas": lines("{label},{text}", "label,text\n"),
    "unquoted commas under any header": lines("{text},{label}", "comentario,polaridad\n"),
    "csv with empty columns": lines("{label},{text},,", "v1,v2,,\n", quote=True),
    "csv": lines("{text},{label}", "opinión,nota\n", quote=True),
    "a title and empty rows": lines("{text};{label}\n;", "Reviews; May\ntext;label\n"),
    "csv with no header": lines("{label},{text}", quote=True),
    "R's write.table": '"text"\t"label"\n' + lines('{text}\t"{label}"', quote=True).replace('""Muy""', r"\"Muy\""),
    "csv with more": lines("{i};{label};{text};2020", "id;etiqueta;texto;año\n", quote=True),
}


@pytest.mark.parametrize("way", LABELLED)
def test_labelled_texts_read_the_same_in_each_layout_at_first_and_later(save, way):
    first = read_examples(save(LABELLED[way]))
    fields = Field(first.features[0].name, first.features[0].position), Field.fit(first.target)
    for frame in (
        first,
        *(read_texts_like(save(LABELLED[other], "later"), first.layout, *fields) for other in (way, "tab first")),
    ):
        assert (frame.features[0].values.tolist(), frame.target.values.tolist()) == (TEXTS, LABELS)
    for unlabelled in (lines("{text}"), lines("{text}", "text\n", quote=True)):
        frame = read_texts_like(save(unlabelled, "later"), first.layout, *fields)
        assert frame.features[0].values.tolist() == TEXTS and frame.target.missing.all()


@pytest.mark.parametrize(
    "table",
    [
        "name,age,lived\n" + "".join(f'"Mr. John Smith {i}",{20 + i},{i % 2}\n' for i in range(30)),
        "lived,name,sex,age\n"
        + "".join(f"{i % 2},Mrs. John Bradley Florence Briggs {i},{'mf'[i % 2]},{i}\n" for i in range(30)),
        "age,review,bought\n" + "".join(f"{i},{['very good', 'not good'][i % 2]},{i % 3 % 2}\n" for i in range(30)),
        "1 2.5 3\n0 4.5 6\n1 2 7\n0 1 1\n",
        "x a e\nb a p\nx n p\nb n e\n" * 3,
        "home town,kind\n" + "New York,a\nSan José,b\n" * 9,
    ],
)
def test_a_table_with_some_words_in_it_stays_a_table(save, table):
    assert read_examples(save(table)).layout.format == "delimited"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (lines("{i},{label},{text}", "id,label,text\n", quote=True) + "9,pos,a,b\n", {}, "line 8: 4 cells"),
        (lines("{i},{label},{text}", "id,label,text\n", quote=True) + '7,pos,"open\n8,neg,x\n', {}, "line 8: a quote"),
        (LABELLED["csv"], {"text": "opinion"}, "did you mean 'opinión'"),
        (lines('{{"text": "{i} a b c", "label": "{label}"}}') + '{"text": "a\n', {}, "line 7: this is not JSON"),
        (lines('["{i} a b c", "{label}"]'), {}, "line 1: expected a record"),
        (lines("__label__{label} __label__x {text}"), {}, "line 1: a text may have only one label"),
        (LABELLED["label and sentence"], {"target": "stars"}, "unknown column 'stars'"),
        ("a,b\n1,2\n3,4\n", {"text": "a", "target": "a"}, "needs a column of labels"),
    ],
)
def test_bad_labelled_text_is_refused_with_the_cause(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_examples(save(content), **options)


@pytest.mark.parametrize(
    "content",
    [
        "word,polarity\nmuy bueno,positive\nmalo,NEG\nmesa,neutral\n",
        "muy bueno\t2\nmalo\t-0,5\n",
        "muy bueno 0,5\nmalo -0,5\n",
        "muy bueno,.5,\n,,\nmalo,−1e-2,\n",
        '"","word","score"\n"1","muy bueno",1\n"2","malo",-1\n',
        zipped({"pos.csv": '"muy bueno"\n', "neg.csv": "malo\t-2\n"}),
        zipped(
            {"x/positive-words.txt": "; a note\n\nmuy bueno\n", "x/negative-words.txt": "malo", "x/README.txt": "hi"}
        ),
    ],
)
def test_a_lexicon_is_one_list_with_polarities_or_two_lists(save, content):
    assert word_files.read_lexicon(save(content)) == Lexicon(("muy bueno",), ("malo",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2\na 1 2\nb 3 4\n", "truncated"),
        ("a 1 2\nb 3\n", "line 2"),
        ("a 1 nan\n", "line 1"),
        ("0.1 0.2\n0.3 0.4\n", "only numbers"),
    ],
)
def test_a_bad_file_of_vectors_is_refused(save, tmp_path, content, message):
    save(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "file")


@pytest.mark.parametrize("mark", [",", " "])
def test_sentences_that_each_have_one_comma_stay_whole(save, mark):
    texts = [f"the first clause {i}, and the second {i}" for i in range(20)]
    frame = read_examples(save("".join(f"{'yn'[i % 2]}{mark}{text}\n" for i, text in enumerate(texts))))
    assert frame.features[0].values.tolist() == texts


@pytest.fixture
def later(save):
    first = read_examples(save(LABELLED["label and sentence"]))
    fields = Field("text", 0), Field.fit(first.target)
    return lambda content: read_texts_like(save(content), first.layout, *fields).features[0].values.tolist()


def test_later_texts_keep_their_commas_and_their_quoted_line_ends(later):
    assert later('text\n"good\nfilm"\n"bad, bad"\n') == ["good\nfilm", "bad, bad"]
    sentences = ["Great film, loved it", "Terrible, avoid it", "Not bad, I guess"]
    assert later('0\n"good\nfilm"\nbad\n') == ["good\nfilm", "bad"]
    assert later("Well, so good\nWell, so bad\n" * 3) == ["Well, so good", "Well, so bad"] * 3
    assert later("\n".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,so good\n2,bad, so bad\n3,fair\n", "line 3: 3 cells"),
        ("id,body\nx1,so good\nx2,bad\n", "no column named|--config.header"),
        ("id,note\n1,so good\n2,bad\n", "no column named"),
    ],
)
def test_a_later_table_is_never_read_as_lines_of_text(later, content, message):
    with pytest.raises(InputError, match=message):
        later(content)


@pytest.mark.parametrize("mark", ["\t", " ", ",", ", "])
def test_a_lexicon_may_have_more_columns_after_its_scores(save, mark):
    found = word_files.read_lexicon(save("good|2|-9\nbad|-2|6\n".replace("|", mark)))
    assert found == Lexicon(("good",), ("bad",))


@pytest.mark.parametrize(
    "content",
    [
        "cat dog 7,5\naño\u00a0mes 6\n",
        "cat, dog, 7.5\naño, mes, 6\n",
        '"","a","b","score"\n"1","cat","dog",7.5\n"2","año","mes",6\n',
        "0,1,2\ncat,dog,7.5\naño,mes,6\n",
        "Word 1;Word 2;Score;\ncat;dog;7,5;\n;;;\naño;mes;6;\n",
    ],
)
def test_similarities_are_read_as_people_save_them(save, content):
    assert word_files.read_similarities(save(content)) == [("cat", "dog", 7.5), ("año", "mes", 6)]


def test_quoted_words_lose_their_quotation_marks(save):
    assert word_files.read_analogies(save(': s,,,\n"a","b","c","d"\n')) == [list("abcd")]
    assert read_vectors(Path(save('"a" 1 2\n"b" 3 4\n'))).words == ("a", "b")


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (word_files.read_similarities, "cat 7\na b 1\n", "line 1: expected two words"),
        (word_files.read_similarities, "a;b;1\ncat;;7\n", "line 2: expected two words"),
        (word_files.read_similarities, "just a line of prose\n", "no line with two words"),
        (word_files.read_lexicon, "good, ADJ, 1\nbad, ADJ, -1\n", "line 1: expected a phrase"),
        (word_files.read_analogies, "a b c\na b c d\n", "line 1: expected four words"),
    ],
)
def test_a_bad_word_test_is_refused_and_no_line_is_lost(save, read, content, message):
    with pytest.raises(InputError, match=message):
        read(save(content))


@pytest.mark.parametrize("form", ["{i},{label}\n", "{label}\tthe film number {i}\n"])
@pytest.mark.parametrize(("labels", "classes"), [(["1.1", "1.10", "2"],) * 2, (["1", "1.0", "2.5"], [1, 1, 2.5])])
def test_classes_1_1_and_1_10_differ_but_1_and_1_0_do_not(save, form, labels, classes):
    frame = read_examples(save("".join(form.format(i=i, label=label) for i, label in enumerate(labels * 4))))
    assert frame.target.values.tolist() == classes * 4


@pytest.mark.parametrize(
    ("limit", "arguments"),
    [
        ("text.extraction.MAX_MATCHES", "rules --config.pattern=e"),
        ("models.ngram_counts.MAX_NGRAMS", "language_model:ngram"),
        ("models.documents.MAX_ENTRIES", "classify:logistic"),
    ],
)
def test_a_text_past_the_limit_of_its_task_is_refused(command, save, monkeypatch, limit, arguments):
    monkeypatch.setattr(f"foundations.{limit}", 7)
    data = save(LABELLED["label and sentence"] * 5)
    status, output, _ = command(*arguments.split(), f"--config.data={data}", "--workdir=work")
    assert status == 2 and re.search(r"limit (is|of) 7\b", output.err)


def test_a_later_file_of_texts_keeps_decimal_labels_as_training_spelt_them(tmp_path):
    (path := tmp_path / "t.txt").write_text("1.20 the cat sat\n1.30 a dog ran\n")
    target = Field("label", 1, is_text=True, levels=("1.20", "1.30"))
    frame = read_texts_like(path, Layout("text", 2), Field("text", 0, is_text=True), target)
    assert frame.target.values.tolist() == ["1.20", "1.30"]

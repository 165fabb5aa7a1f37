"""What a reader guesses, it says; where two readings are plausible it refuses; and a flag overrides each guess."""

import dataclasses
from pathlib import Path

import jax
import numpy as np
import pytest

from foundations import InputError, data, load_model, models, nn, read_table
from foundations.data.rows.hints import Hints
from foundations.data.tables import cleaning
from foundations.data.tables.frames import read_frame
from foundations.data.text.labelled import read_examples
from foundations.data.text.parallel import read_pairs, read_sources
from foundations.data.text.word_files import read_lexicon

NOISE = np.random.default_rng(0).normal(size=60).round(2).tolist()
SENTENCES = [f"the {thing} was {how} in May" for thing in ("film", "hotel", "soup") for how in ("fine", "bad", "dull")]


def table(header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=False)]
    return "\n".join([header, *rows] if header else rows) + "\n"


def features(path, **hints):
    return [column.name for column in cleaning.usable_columns(read_frame(path, hints=Hints.of(**hints))).features]


def test_every_guess_is_told_with_its_flag(save):
    body = table("n,x,y", range(5, 65), ["", *NOISE], "áb" * 30).replace(",", ";")
    notes = read_table(save(f"A survey\n{body}Total;3;\n".encode("cp1252"))).notes
    for told in (
        "Windows-1252 (--config.encoding)",
        "semicolons (--config.separator)",
        "Line 2 is the header (--config.header)",
        "title: line 1 (--config.header)",
        "footer: line 63 (--config.keep=rows)",
        "'y' (--config.target)",
        "'n': it numbers the rows (--config.keep)",
        "line 3 (--config.missing)",
    ):
        assert any(told in note for note in notes), told


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r", "gbk", "utf-16-le", "utf-16-be"])
def test_another_encoding_is_refused_until_it_is_named(save, encoding):
    text = "этот фильм очень хороший\nплохой конец\n" * 3
    path = save(text.encode(encoding))
    with pytest.raises(InputError, match=r"--config\.encoding"):
        data.read_text(path)
    assert data.read_text(path, encoding=encoding).text == text


@pytest.mark.parametrize("text", ["²µ±°", "ñéßñéß“”", "€€²,€"])
def test_valid_utf_8_is_never_taken_for_windows_text(save, text):
    assert data.read_text(save(text * 5)).text == text * 5


@pytest.mark.parametrize(
    ("flags", "message"), [({"encoding": "zip"}, "unknown encoding"), ({"header": 0}, "header must")]
)
def test_a_bad_hint_is_refused(save, flags, message):
    with pytest.raises(InputError, match=message):
        read_table(save("x,y\n1,2\n"), **flags)


@pytest.mark.parametrize(
    ("text", "flag", "readings"),
    [
        (table("400,410,420,430", NOISE, NOISE, NOISE, NOISE), "header", {"yes": (60, 4), "no": (61, 4)}),
        (table("", ["ann", "bo", "cy", "di"], ["w", "x", "y", "z"]), "header", {True: (3, 2), False: (4, 2)}),
        ("4;5|6\n1;2|3\n", "separator", {"bar": (2, 2), ";": (2, 2)}),
    ],
)
def test_two_plausible_readings_are_refused_until_the_flag_chooses(save, text, flag, readings):
    with pytest.raises(InputError, match=f"--config.{flag}"):
        read_frame(save(text))
    for value, shape in readings.items():
        frame = read_frame(save(text), hints=Hints.of(**{flag: value}))
        assert (len(frame), frame.layout.width) == shape


def test_a_first_row_with_rare_words_beside_numbers_is_data(save):
    assert len(read_frame(save(table("", ["acme", *"abc" * 20], [110, *NOISE], [64, *NOISE])))) == 61


def test_the_header_may_be_named_by_its_line(save):
    frame = read_frame(save("7,8\n1,2\n" + table("", NOISE, NOISE)), hints=Hints.of(header=2))
    assert (frame.layout.header, len(frame)) == (("1", "2"), 60)


def test_a_last_row_that_looks_like_a_total_can_be_kept(save):
    path = save("name,x,y\nAna,1,2\nBo,4,3\nMax,5,6\n")
    assert [len(read_frame(path, hints=Hints.of(keep=keep))) for keep in ("", "rows")] == [2, 3]


@pytest.mark.parametrize(
    ("name", "column", "stays"),
    [
        ("X", range(1, 61), False),
        ("weight", range(892, 952), False),
        ("n", range(60, 0, -1), False),
        ("X", [i for i in range(63) if i not in (4, 9, 30)], False),
        ("n", np.random.default_rng(0).permutation(60), False),
        ("X", np.random.default_rng(0).permutation(75)[:60], False),
        ("Unnamed: 0", [*range(30)] * 2, False),
        ("PassengerId", range(0, 600, 10), False),
        ("t", range(1961, 2021), True),
        ("dose", range(0, 600, 10), True),
        ("age", sorted([*range(30)] * 2), True),
    ],
)
def test_a_column_that_only_counts_the_rows_is_left_out(save, name, column, stays):
    path = save(table(f"x,{name},y", NOISE, column, NOISE))
    assert features(path) == (["x", name] if stays else ["x"])
    assert features(path, keep=name) == ["x", name]


def test_a_counter_stays_if_it_is_the_only_feature(save):
    assert features(save(table("n,y", range(60), NOISE))) == ["n"]
    assert features(save(table("x,n,y", NOISE, range(60), NOISE)), ignore="x") == ["n"]


def test_an_ignored_column_is_not_read_and_cannot_be_the_target(save):
    path = save(table("a,b,y,z", ["oops", *NOISE], NOISE, NOISE, NOISE))
    with pytest.raises(InputError, match=r"line 2, column 'a'.*--config.ignore"):
        read_table(path)
    assert "'y' (--config.target)" in " ".join(read_table(path, ignore=["a", 4]).notes)
    with pytest.raises(InputError, match=r"'z' is in --config.ignore"):
        read_table(path, "z", ignore="a,z")


def test_numbers_among_codes_are_codes(save):
    codes = [*range(100, 112), "AX 98", "85123A", "c17"] * 4
    (column,) = read_frame(save(table("order,y", codes, NOISE))).features
    assert column.values.tolist() == list(map(str, codes))


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (['"NA"', "EU", "NA"], ("EU", "NA")),
        (["AABB", "AaBb", "aabb"], ("AABB", "AaBb", "aabb")),
        (["none", "1", "2"], ("1", "2", "none")),
        (["007", "07", "7"], ("007", "07", "7")),
        (["5%", "10%", "15%"], ("10%", "15%", "5%")),
    ],
)
def test_labels_are_the_users_own(save, written, classes):
    splits = data.read_splits(save(table("x,y", NOISE, written * 20)))
    assert splits.target.levels == classes


def test_hundreds_of_classes_are_fine(save):
    labels = [f"c{i}" for i in range(300)] * 3
    assert len(data.read_splits(save(table("x,y", NOISE * 15, labels))).target.levels) == 300


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_a_missing_number_is_the_mean_of_the_training_rows_in_the_saved_model(save, tmp_path, scaling):
    gapped = ["" if i % 3 == 0 else 10 + x for i, x in enumerate(NOISE)]
    splits = data.read_splits(save(table("x,y", gapped, NOISE)), "quantity", missing="impute")
    assert len(splits.train) + len(splits.validation) + len(splits.test) == 60
    mean = np.mean([gapped[line - 2] for line in splits.train.lines if gapped[line - 2] != ""])
    model = models.Predictor.create(splits, nn.FeedForward(hidden=()), models.Columns.fit(splits.train, scaling))
    params = model.objective(model.examples(splits.train)).init(jax.random.key(0))
    dataclasses.replace(model, params=params).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="x is missing"):
        imputed, at_mean, other = load_model(tmp_path / "model").predict({"x": [None, mean, 0]})["prediction"]
    assert imputed == pytest.approx(at_mean) and imputed != pytest.approx(other)


def test_the_library_drops_incomplete_rows_unless_told_to_impute(save):
    path = save(table("x,y", ["", *NOISE], NOISE))
    assert [len(read_table(path, **options).target) for options in ({}, {"missing": "impute"})] == [59, 60]
    assert len(data.read_splits(path, "quantity", test_share=None, validation_share=0).train) == 59


LABELLED = table("source,comment,label", ["web", "app", "web"] * 3, SENTENCES, ["pos", "neg"] * 5)


@pytest.mark.parametrize(
    ("read", "text", "line"),
    [
        (read_examples, LABELLED.replace("soup was bad", "soup, I guess, was bad"), 9),
        (read_examples, LABELLED.replace(" in May", ", in May", 4), 2),
        (read_examples, table("text,label", SENTENCES, "ab" * 5) + "so good,a,7\n", 11),
        (read_examples, table("text,label", SENTENCES, "ab" * 5) + "so good\n", 11),
        (read_examples, table("", "ab" * 5, [f'"{own}"' for own in SENTENCES]) + 'a,"so good",7\n', 10),
        (read_pairs, "source,target\nGo.,Ve.\nNo, Ana.,No.\nYes.,Sí.\n", 3),
        (read_lexicon, "good\t1\t0.5\nbad\t-1\nfine\t2\t0.1\n", 2),
        (read_table, "c,x,y\nred,1,2\nblue,5,3\nred\n", 4),
    ],
)
def test_a_ragged_row_is_refused_with_its_line(save, read, text, line):
    with pytest.raises(InputError, match=f"line {line}:"):
        read(save(text))


def test_two_columns_of_text_are_refused_until_one_is_named(save):
    path = save(table("premise,guess,label", SENTENCES, SENTENCES[::-1], "ab" * 5))
    with pytest.raises(InputError, match=r"'premise', 'guess'.*--config.text"):
        read_examples(path)
    assert read_examples(path, text="guess").features[0].values.tolist() == SENTENCES[::-1]


def test_one_quoted_line_end_among_unquoted_texts_stays_in_its_text(save):
    path = save(table("text,label", ['"so\ngood"', *SENTENCES], "ab" * 5))
    assert read_examples(path).features[0].values.tolist() == ["so\ngood", *SENTENCES]


@pytest.mark.parametrize("header", ["What is your age group?,Where,Do you smoke?", "age,region,smoker", "0,1,2"])
def test_a_header_of_words_may_be_long_or_repeat_a_value(save, header):
    assert len(read_frame(save(table(header, ["young", "old"] * 9, "NSE" * 6, ["smoker", "never"] * 9)))) == 18


def test_a_header_that_is_also_a_label_is_refused_and_not_read_as_a_row(save):
    with pytest.raises(InputError, match=r"--config\.header"):
        read_examples(save(table("body,spam", SENTENCES, ["spam", "ham"] * 5)))


def test_a_letter_in_one_cell_keeps_its_lines(save):
    letter = "Subject: hello\nDear Ana,\nthanks,\nand good bye"
    path = save(table("text,label", [f'"{letter}"', *SENTENCES], "ab" * 5))
    assert read_examples(path).features[0].values[0] == letter


def test_test_pairs_are_matched_by_the_names_of_their_columns(save):
    train = save(table("en,es", [f"I see {i}" for i in range(20)], [f"Veo {i}" for i in range(20)]))
    (trial,) = data.read_bitext(train, test_data=save("es,en\nVe.,Go.\n", "test")).test
    assert trial == ("Go.", ["Ve."])


def test_an_optional_key_does_not_become_the_target(save):
    with pytest.raises(InputError, match=r"lack 'weight'.*--config.target"):
        read_table(save('{"x": 1, "y": 2}\n{"x": 3, "y": 5, "weight": 1}\n'))


def test_a_lexicon_keeps_its_smileys_and_is_refused_if_a_third_column_decides(save):
    assert read_lexicon(save("; a note\n;)\t1\nbad\t-1\n")).positive == (";)",)
    with pytest.raises(InputError, match="third column"):
        read_lexicon(save("good\tnegative\t0\ngood\tpositive\t1\nbad\tnegative\t1\nbad\tpositive\t0\n"))


def test_a_test_file_with_none_of_the_classes_is_refused(save):
    with pytest.raises(InputError, match="none of the classes"):
        data.read_splits(save(table("x,y", NOISE, [True, False] * 30)), test_data=save("x,y\n1,1\n2,0\n", "test"))


@pytest.mark.parametrize(
    "text",
    ['id,source\n1,"No, Ana."\n2,Go.\n', 'source\n"No, Ana."\nGo.\n', "1\tNo, Ana.\n2\tGo.\n", "No, Ana.\nGo.\n"],
)
def test_sentences_to_translate_may_have_a_header_and_ids(save, text):
    lines, _ = read_sources(Path(save(text)), Hints())
    assert lines == ["No, Ana.", "Go."]


def test_a_byte_order_mark_outweighs_the_flag(save):
    assert data.read_text(save("кот".encode("utf-8-sig")), encoding="cp1251").text == "кот"


def test_the_upper_row_names_the_columns_and_the_lower_gives_any_units(save):
    frame = read_frame(save(table("Temp,Conc,Speed\ndegC,ppm,ppm", NOISE, NOISE[::-1], NOISE)))
    assert (frame.layout.header, len(frame)) == (("Temp", "Conc", "Speed"), 60)


def test_texts_without_spaces_are_texts(save):
    texts = [f"这部电影{word}极了，我看了{count}次。" for word in "好坏" for count in "一两三四"]
    assert read_examples(save(table("评论,类别", texts, "ab" * 4))).features[0].values.tolist() == texts


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stray_carriage_return_shifts_no_pair(save, end):
    sources = save(f"I see\ra dog.{end}Go.{end}Yes.{end}", "en")
    targets = save(f"Veo un perro.{end}Ve.{end}Sí,\rclaro.{end}", "es")
    expected = [("I see a dog.", "Veo un perro."), ("Go.", "Ve."), ("Yes.", "Sí, claro.")]
    assert read_pairs(f"{sources},{targets}").pairs == expected

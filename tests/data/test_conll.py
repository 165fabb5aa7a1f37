import conllu
import jax
import pytest

from foundations import InputError, data, models, nn
from foundations.data.text import treebanks

NEWS = """-DOCSTART- -X- -X- O

1990 CD B-NP O
Lima NNP I-NP B-LOC
# # I-NP O

-DOCSTART- -X- -X- O

Ana NNP B-NP B-PER
" " O O
"""
FORMS = {
    "spaces": NEWS,
    "tabs": NEWS.replace(" ", "\t").replace("\n\n", "\n\t\n"),
    "aligned": NEWS.replace(" ", "   ").replace("\n", " \r\n"),
    "comments": NEWS.replace("-DOCSTART- -X- -X- O\n\n", "# sent_id = a\n"),
    "two columns": '1990 O\nLima B-LOC\n# O\n\nAna B-PER\n" O',
}


@pytest.mark.parametrize("form", FORMS)
def test_the_last_column_of_conll_2003_is_the_tag(tmp_path, form):
    (tmp_path / "news").write_text(FORMS[form])
    _, sentences, notes = treebanks.read_treebank(tmp_path / "news")
    assert [sentence.words for sentence in sentences] == [["1990", "Lima", "#"], ["Ana", '"']]
    assert [sentence.tags("upos") for sentence in sentences] == [["O", "B-LOC", "O"], ["B-PER", "O"]]
    assert "CoNLL-2003" in notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NEWS.replace("CD B-NP", "CD"), "line 3: most lines have 4 columns, and this one has 3"),
        (NEWS.replace("Ana", "Ana Paz"), "line 9: .* has 5"),
        ("Ana\nPaz\n", "line 1: expected a word"),
        ("1\tAna\t_\tPROPN\n", "line 1: a line of CoNLL-U has 10"),
    ],
)
def test_a_ragged_row_is_named(tmp_path, text, message):
    (tmp_path / "news").write_text(text)
    with pytest.raises(InputError, match=message):
        treebanks.read_treebank(tmp_path / "news")


def test_a_tagger_tells_three_formats_apart_and_gives_each_sentence_its_own_id(tmp_path):
    (tmp_path / "a").write_text(FORMS["comments"].replace(" ", "\t").replace("#\tsent_id\t=\ta", ""))
    (tmp_path / "b").write_text("# sent_id = 2\n1\tPaz\t_\tB-PER\t_\t_\t_\t_\t_\t_\n")
    (tmp_path / "c").write_text("Ana left\n")
    treebank = data.read_tagged(str(tmp_path / "a"), test_data=str(tmp_path / "b"), validation_share=0)
    model = models.Tagger.create(treebank, nn.Recurrent("rnn", 2), dimensions=2)
    params = jax.jit(model.objective().init)(jax.random.key(0))
    found = models.Tagger(**vars(model) | {"params": params}).predict_file(tmp_path)
    assert found.truth == ["O", "B-LOC", "O", "B-PER", "O", "B-PER"]
    assert [sentence.metadata["sent_id"] for sentence in conllu.parse(found.content)] == ["1", "3", "2", "4"]

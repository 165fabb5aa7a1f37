import pytest

from foundations import data, models
from foundations.data.text.wrappers import unwrapped

STORY = "".join(f"Line {i} of the tale of Gutenberg.\n" for i in range(20))
LICENCE = """Updated editions will replace the previous one.
Project Gutenberg eBooks are often created from several printed editions.
Visit www.gutenberg.org, and
subscribe to our email newsletter to hear about new eBooks.
"""
BOOKS = {
    "current": (
        "The Project Gutenberg eBook of A Tale\n\nTitle: A Tale\n*** START OF THE PROJECT GUTENBERG EBOOK A TALE ***\n",
        "*** END OF THE PROJECT GUTENBERG EBOOK A TALE ***\n" + LICENCE,
    ),
    "wrapped": (
        "Project Gutenberg's A Long Tale, by A. Nun\n***START OF THIS PROJECT GUTENBERG EBOOK A LONG\nTALE***\n",
        "End of Project Gutenberg's A Long Tale\n\n***END OF THIS PROJECT GUTENBERG EBOOK A LONG\nTALE***\n" + LICENCE,
    ),
    "bare": ("*** START OF THE PROJECT GUTENBERG EBOOK 7 ***\n", "*** END OF THE PROJECT GUTENBERG EBOOK 7 ***\n"),
    "early": (
        "**The Project Gutenberg Etext of A Tale**\nNo warranty.\n*END*THE SMALL PRINT! FOR ETEXTS*END*\n",
        "End of the Project Gutenberg Etext of A Tale\n",
    ),
}


@pytest.mark.parametrize("form", BOOKS)
def test_gutenbergs_notices_are_left_out_of_each_book_and_other_files_stay_whole(form):
    header, licence = BOOKS[form]
    book = header + STORY + licence
    text, (note,) = unwrapped(f"Before.\n{book}Between.\n{book}{book}After.\n", "shelf")
    assert text == f"Before.\n{STORY}Between.\n{STORY}{STORY}After.\n"
    assert f"{3 * len((header + licence).splitlines())} lines" in note


def test_a_book_gives_the_tokens_of_its_story_alone(tmp_path):
    (tmp_path / "book").write_text(STORY.join(BOOKS["current"]))
    (tmp_path / "story").write_text(STORY)
    book, story = (data.read_corpus(str(tmp_path / name)) for name in ("book", "story"))
    assert book.vocabulary == story.vocabulary and book.test.tolist() == story.test.tolist()
    assert ["Gutenberg" in " ".join(corpus.notes) for corpus in (book, story)] == [True, False]
    scored = models.LanguageModel.estimate(story).read_corpus(str(tmp_path / "book"), train=False)
    assert len(scored.test) == len(story.train) + len(story.test)


def test_markers_are_text_unless_they_surround_every_line():
    assert unwrapped("<s> a b </s>\n\n<s> c </s>\n", "marked")[0] == "a b\n\nc\n"
    assert unwrapped("<s> a b </s>\nc\n", "struck") == ("<s> a b </s>\nc\n", ())


def test_one_line_without_spaces_is_split_for_testing(tmp_path):
    (tmp_path / "line").write_text("春眠不觉晓处处闻啼鸟" * 10)
    corpus = data.read_corpus(str(tmp_path / "line"))
    assert corpus.vocabulary.decode(corpus.test) == ["<s>", *"春眠不觉晓处处闻啼鸟", "</s>"]

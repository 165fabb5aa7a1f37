"""Readers of text: running text, labelled texts, treebanks, pairs of sentences and word lists."""

"""From a file to rows of cells, whatever its format. Tables, labelled texts, pairs and word lists all begin here."""

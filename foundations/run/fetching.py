"""The `fetch` command, which downloads ahead of time what a machine with no network will need."""

from collections.abc import Sequence

from foundations.errors import unknown
from foundations.storage import published


def fetch(names: Sequence[str]) -> None:
    """Brings every file of each data set or model into its cache, and prints where the files are."""
    from foundations.data import named

    for name in names:
        if name not in named.SETS and not published.is_published(name):
            raise unknown("data set or model to download", name, [*named.SETS, *published.REVISIONS])
    for name in names:
        if name in named.SETS:
            data = named.SETS[name]
            paths = [named.fetch(data, file) for file in data.files]
        else:
            if name not in published.REVISIONS:
                published.gpt2_sizes(name)  # refuses another architecture before its weights are fetched
            paths = [published.published_file(name, file) for file in published.FILES]
        print(f"{name} is in {paths[0].parent}")

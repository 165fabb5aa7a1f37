"""Defaults for the generate experiment."""

from ml_collections import ConfigDict

CHOICES = {"cache": ("on", "off")}
NO_EFFECT = ("cache",)
LIMITS = {"length": 20_000}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.model = ""  # a work directory, an ARPA file, or a GPT-2's folder or hub name; empty means a toy
    config.prompt = ""  # the text to continue
    config.length = 60  # tokens to add
    config.temperature = 1.0  # 0 always takes the likeliest token
    config.top_k = 0  # draw among this many of the likeliest; 0 is all
    config.cache = "on"  # or off, to read the whole context again for each token
    config.root_seed = 0  # another value draws another text
    return config

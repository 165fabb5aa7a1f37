"""The config's fields that a saved model shows, read from its description in model.json.

A run's config.json is not enough: it has 0 for a usual size, and a model that was saved from Python has none.
"""

from typing import Any, TypeAlias

Description: TypeAlias = dict[str, Any]
Fields: TypeAlias = dict[str, Any]

DROPOUTS = ("dropout", "attention_dropout", "input_dropout")
GPT2 = {
    "model": "transformer",
    "tokenizer": "bpe",
    "positions": "learned",
    "merge": "concatenate",
    "norm": "before",
    "activation": "gelu",
    **dict.fromkeys(DROPOUTS, 0.0),
}


def of_model(model: Description) -> tuple[str, Fields]:
    """The kind of model, in words, and its fields. The kind of a class of the user's own is its name."""
    match model:
        case {"type": "gpt2", "law": law}:
            longest = law["network"]["body"]["context"]
            return "GPT-2", GPT2 | _network(law["network"]) | {"context": longest}
        case {"type": "language model", "law": {"type": "neural"} as law}:
            return "language model", _tokenizer(model) | _network(law["network"]) | {"context": law["context"]}
        case {"type": "language model"}:
            return "model of n-grams", {}
        case {"type": "predictor", "network": {"type": "majority"}}:
            return "lexicon's rule", {}
        case {"type": "predictor", "goal": {"type": "classes"} as goal}:
            return "classifier", _predictor(model) | _picked(goal, "threshold")
        case {"type": "predictor", "network": {"type": "feedforward", "hidden": []}}:
            return "regressor", {"model": "linear"} | _target(model)
        case {"type": "predictor"}:
            return "regressor", _predictor(model)
        case {"type": "tagger"}:
            return "tagger", _network(model["network"]) | _picked(model, "column", "length")
        case {"type": "translator"}:
            return "translator", _translator(model)
        case {"type": "word vectors"}:
            return "set of word vectors", _tokenizer(model)
    return str(model.get("class", model["type"])), {}


def _predictor(model: Description) -> Fields:
    network = model["network"]
    fields = {}
    if network["type"] in ("logistic", "feedforward"):
        fields = {"model": network["type"]} | _layers(network)
    elif network["type"] == "sequence classifier":
        fields = _layers(network["head"]) | _network(network) | _picked(network, "pooling", "patch")
    vectors = model["inputs"].get("vectors", {})
    return fields | _tokenizer(vectors) | _picked(vectors, "length") | _target(model)


def _target(model: Description) -> Fields:
    """The name of a predictor's target, if its file had a header."""
    name = model["goal"]["field"]["name"]
    header = model["inputs"].get("layout", {}).get("header", ())
    return {"target": name} if name in header else {}


def _layers(network: Description) -> Fields:
    if network["type"] != "feedforward":
        return {}
    return {"hidden": ",".join(map(str, network["hidden"]))} | _picked(network, "activation", "dropout")


def _translator(model: Description) -> Fields:
    network = model["network"]
    fields = _tokenizer(model["source"]) | _picked(model, "length") | _body(network["encoder"])
    fields["direction"] = "reverse" if model.get("reverse") else "forward"
    decoder = network["decoder"]
    if decoder["type"] == "recurrent decoder":
        fields |= {"model": decoder["score"]} | _picked(decoder, "cell", "width") | _picked(network, "dimensions")
    return fields


def _network(network: Description) -> Fields:
    """Of an embedding and a body. A Transformer's embedding has its width, so `dimensions` says nothing of it."""
    fields = _picked(network, "dropout") | _body(network["body"])
    return fields if fields.get("model") == "transformer" else fields | _picked(network, "dimensions")


def _body(body: Description | None) -> Fields:
    if body is None:
        return {"model": "feedforward"}
    sizes = _picked(body, "width", "layers", *DROPOUTS)
    match body["type"]:
        case "transformer":
            return {"model": "transformer"} | sizes | _picked(body, "heads", "positions", "merge", "norm", "activation")
        case "recurrent":
            return {"model": body["cell"], "directions": "both" if body["bidirectional"] else "forward"} | sizes
        case "window":
            return {"model": "feedforward", "window": body["tokens"]} | sizes
    return {}


def _tokenizer(owner: Description) -> Fields:
    tokenizer = owner.get("tokenizer")
    return {"tokenizer": tokenizer.get("kind", "bpe")} if tokenizer else {}


def _picked(part: Description, *names: str) -> Fields:
    return {name: part[name] for name in names if name in part}

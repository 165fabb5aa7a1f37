"""explain: what a model's prediction rests on. The kind of model decides what is shown."""

from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.models.gpt2 import is_gpt2, read_gpt2
from foundations.models.next_token import NeuralModel
from foundations.nn.transformer import Transformer
from foundations.tasks.attribution import attribute
from foundations.tasks.induction import induction
from foundations.tasks.inspection import inspect
from foundations.tasks.language_models import Gpt2, LanguageModel
from foundations.tasks.outcome import Desk, Outcome
from foundations.tasks.predictor import Predictor
from foundations.tasks.saved import load_as


def explain(config: ConfigDict, desk: Desk) -> Outcome:
    if not config.model:
        if config.data:
            raise InputError("explaining a file needs --config.model, the work directory of a classifier or regressor")
        return induction(config, desk)
    model = Gpt2(*read_gpt2(config.model)) if is_gpt2(config.model) else load_as(config.model, Predictor, LanguageModel)
    if isinstance(model, Predictor):
        return attribute(model, config, desk)
    if not (isinstance(model.law, NeuralModel) and isinstance(model.law.network.body, Transformer)):
        raise InputError(f"the language model in {config.model} is no Transformer, so it has no heads to show")
    if config.data or not config.prompt:
        raise InputError(f"{config.model} is a language model; give it --config.prompt, a text, and no data")
    return inspect(model, model.law, config.prompt, desk)

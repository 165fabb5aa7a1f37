"""A task that a network learns from a language model's weights, or from scratch (section 6.1.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import optax

from foundations import learning, nn, trees
from foundations.data.splits import Splits, text_field
from foundations.data.text.corpora import Corpus
from foundations.errors import InputError
from foundations.models.documents import Documents, Tokens
from foundations.models.gpt2 import Gpt2
from foundations.models.language_model import LanguageModel
from foundations.models.next_token import NeuralModel
from foundations.models.predictor import Predictor
from foundations.text.vocabulary import UNKNOWN
from foundations.trees import Tree

LEAST = 5  # examples to train on
VALIDATION = 256  # examples that choose the step, at most


class TransferScores(NamedTuple):
    task: "Transfer"
    sizes: Sequence[int]
    pretrained: np.ndarray
    scratch: np.ndarray


@dataclass(frozen=True, eq=False)
class Transfer:
    """A task to transfer to. Make one with `to_classes` or `to_text`.

    Attributes:
        model: the predictor or language model to train; its `trained` method takes the state from `train`.
        objective: its loss.
        pretrained: the language model's parameters.
        examples: all the training examples.
        test: the test examples.
        unit: what an example is, in words.
        measure: the score that is compared: "accuracy" or "loss".
        notes: what was read, in sentences for the user.
    """

    model: Predictor | LanguageModel
    objective: learning.Objective
    pretrained: Tree
    examples: Tree
    test: Tree
    unit: str
    measure: str
    notes: Sequence[str]

    @classmethod
    def to_classes(cls, source: LanguageModel | Predictor, splits: Splits, dropout: float = 0.1) -> Self:
        """The embedding and the body of the language model `source`, under a new output layer for the classes of
        the texts in `splits`. `dropout` acts on the embeddings. The `source` may also be a classifier of tokens.
        """
        old, tokens, params = _reader_of(source)
        if not splits.are_texts:
            raise InputError(
                f"{splits.name} was read as a table, and this needs texts; name a column with --config.text"
            )
        inputs = Documents(splits.train.layout, text_field(splits.train), tokens)
        head = nn.FeedForward((), splits.outputs)
        network = nn.SequenceClassifier(old.vocabulary, old.dimensions, old.body, head, dropout=dropout)
        model = Predictor.create(splits, network, inputs)
        examples = model.examples(splits.train)
        notes = [*splits.notes, model.goal.describe()]
        for rows in (splits.train, splits.test):
            notes += [f"{rows.name}: in {mask.sum():,} rows, {what}." for what, mask in inputs.gaps(rows).items()]
        notes += _known_share(source, examples[0], splits.name)
        test = model.examples(splits.test)
        return cls(model, model.objective(examples), params, examples, test, "labelled examples", "accuracy", notes)

    @classmethod
    def to_text(cls, source: LanguageModel, corpus: Corpus) -> Self:
        """The language model `source`, on another `corpus` from its own `read_corpus`."""
        law = _network_of(source)
        examples = source.examples(corpus.train)
        test = source.examples(corpus.test)
        notes = [*corpus.notes, *_known_share(source, examples, corpus.name)]
        unit = f"windows of {law.context} tokens"
        return cls(source, source.objective(), law.params, examples, test, unit, "loss", notes)

    @property
    def parameters(self) -> int:
        """The number of parameters that train."""
        return learning.count_numbers(jax.eval_shape(self.objective.init, jax.random.key(0)))

    def sizes(self, asked: Sequence[int] = ()) -> list[int]:
        """The numbers of examples to train on, in rising order: those `asked` for, or 20, 100, 500 and all."""
        count = trees.length(self.examples)
        usual = [size for size in (20, 100, 500) if 2 * size <= count]
        sizes = sorted(set(asked)) or [*usual, count]
        if not LEAST <= sizes[0] <= sizes[-1] <= count:
            found = f"there are {count:,} {self.unit} to train on"
            raise InputError(f"{found}, and each size must be from {LEAST} to that")
        return sizes

    def train(
        self,
        optimizer: optax.GradientTransformation,
        *,
        pretrained: bool,
        size: int,
        largest: int,
        steps: int,
        batch_size: int,
        root_seed: int = 0,
        **options: Any,
    ) -> learning.State:
        """Trains on some of the examples. A fifth of them, up to 256, choose the step that is kept.

        Args:
            optimizer: any optax optimizer.
            pretrained: whether to start from the language model's weights.
            size: how many examples to draw.
            largest: they are repeated up to this count, so that all sizes share one compiled program.
            steps: updates to take.
            batch_size: the examples at each step.
            root_seed: draws the examples and the run.
            **options: for `learning.fit`, such as `precision` and `observe`.

        Returns:
            The last state of the run.
        """
        chosen = np.random.default_rng(root_seed).permutation(trees.length(self.examples))[:size]
        held = min(size // 5, VALIDATION)
        examples = self._rows(np.resize(chosen[held:], largest))
        options["validation"] = self._rows(np.resize(chosen[:held], VALIDATION))
        if pretrained:
            needed = jax.eval_shape(self.objective.init, jax.random.key(0))
            options["start"] = {name: part for name, part in self.pretrained.items() if name in needed}
        options |= {"steps": steps, "batch_size": batch_size, "root_seed": root_seed}
        return learning.fit(self.objective, examples, optimizer, evaluations=10, **options)

    def test_score(self, state: learning.State) -> float:
        """The `measure`, on the test examples, of the best parameters in a run's last `state`."""
        return float(learning.evaluate(self.objective, state.best, self.test)[self.measure][0])

    def compare(self, sizes: Sequence[int], pretrained: np.ndarray, scratch: np.ndarray) -> TransferScores:
        """The scores from `pretrained` and from `scratch`, each as [seeds, sizes], as a value that can be shown."""
        return TransferScores(self, sizes, pretrained, scratch)

    def _rows(self, rows: np.ndarray) -> Tree:
        return jax.tree.map(lambda leaf: leaf[rows], self.examples)


def _network_of(source: LanguageModel) -> NeuralModel:
    if not isinstance(source.law, NeuralModel):
        raise InputError("the model counts n-grams, so it has no weights to start from")
    return source.law


def _reader_of(source: LanguageModel | Predictor) -> tuple[Any, Tokens, Tree]:
    """The network whose embedding and body are taken, how it reads a text, and its parameters but for any head."""
    if isinstance(source, LanguageModel):
        law = _network_of(source)
        return law.network, Tokens(source.tokenizer, source.vocabulary, law.context), law.params
    tokens = getattr(source.inputs, "vectors", None)
    if not (isinstance(tokens, Tokens) and isinstance(source.network, nn.SequenceClassifier)):
        raise InputError("the classifier has no embeddings of tokens to transfer; to train it further, use classify")
    return source.network, tokens, {name: part for name, part in source.params.items() if name != "head"}


def _known_share(source: LanguageModel | Predictor, ids: np.ndarray, name: str) -> list[str]:
    if isinstance(source, Gpt2):  # its tokens are made of bytes, so none is unknown
        return []
    known = 1 - np.mean(ids[ids != nn.PADDING] == UNKNOWN)
    if known < 0.5:
        raise InputError(f"the language model does not fit {name}: it knows {known:.0%} of the tokens")
    return [f"The language model knows {known:.1%} of the training tokens."]

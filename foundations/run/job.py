"""What an experiment script is handed. The library loads on first use, so that a mistyped flag is refused at once."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from foundations.errors import InputError
from foundations.run import starts, values
from foundations.run.launch import ENSEMBLES, Launch

if TYPE_CHECKING:
    import optax

    from foundations.learning import Epochs, Objective, State
    from foundations.run.continuing import Watch
    from foundations.storage.checkpoints import Checkpoints, Resumable
    from foundations.storage.ledger import Ledger


class Job:
    """The config, the work directory and the terminal of one run. `script` makes it, and hands it to `main`.

    Attributes:
        config: the locked ConfigDict, after every flag.
    """

    def __init__(self, launch: Launch, config: ConfigDict, place: str = "") -> None:
        self.config = config
        self._launch = launch
        self._place = place
        self._watch: Watch | None = None  # recorded once the work begins, so that bad input leaves no folder

    # Reading the config.

    def fields(self, *names: str) -> dict[str, Any]:
        """The fields with these `names`, to pass on as keyword arguments."""
        return {name: self.config[name] for name in names}

    def changed(self) -> list[str]:
        """The names of the fields that differ from their defaults."""
        return list(self._launch.changed())

    def entries(self, field: str, kind: type = str, least: int = 1) -> list:
        """What a `field` lists between commas, in its order.

        With the `kind` int they must be whole numbers of at least `least`, and with float positive numbers.
        """
        return values.listed(field, self.config[field], kind, least)

    def grid(self, field: str, kind: type = int, least: int = 1) -> list:
        """The different `entries` of a `field`, of which there must be some. Numbers come in rising order.

        `kind` and `least` are as in `entries`.
        """
        distinct = list(dict.fromkeys(self.entries(field, kind, least)))
        if not distinct:
            raise InputError(f"{field} must list at least one entry")
        return distinct if kind is str else sorted(distinct)

    def with_defaults(self, **usual: Any) -> "Job":
        """This job, with each field that is 0 or empty set to its `usual` value."""
        filled = {name: value for name, value in usual.items() if not self.config[name]}
        job = copy.copy(self)
        job.config = ConfigDict(self.config.to_dict() | filled).lock()
        return job

    # The terminal.

    def say(self, *lines: str) -> None:
        """Tells the user some `lines`."""
        self._launch.display.say(*lines)

    def note(self, *lines: str) -> None:
        """Tells the user some `lines`, which the report then repeats."""
        self._launch.notes += lines
        self.say(*lines)

    def progress(self, name: str) -> Callable[..., None]:
        """A function that shows how far the work called `name` has come. It takes the share done, and any detail."""
        return functools.partial(self._launch.display.update, f"{name} {self._place}".strip())

    def resumable(self, name: str) -> "Resumable":
        """Announces the stage `name`, and returns a `progress` with which its long ensembles keep checkpoints."""
        from foundations.storage.checkpoints import Resumable

        folder = self._launch.open() / ENSEMBLES
        self._launch.display.begin(f"{name} {self._place}".strip())
        return Resumable(folder, self.progress(name), say=self.say)

    def command(self, **changes: Any) -> str:
        """The command that repeats this run, with some `changes` to its fields."""
        return self._launch.command(**changes)

    # The work directory.

    @property
    def folder(self) -> Path:
        """The work directory. It is made on first use, so read and check the input before you ask for it."""
        return self._launch.open() / self._place

    def within(self, name: str) -> "Job":
        """The job of one of several trainings, whose `folder` is the subfolder `name`."""
        job = copy.copy(self)
        job._place = str(Path(self._place, name))
        return job

    def write(self, name: str, content: str | Iterable[Sequence[Any]]) -> Path:
        """Writes the file `name` in `folder`, whole or not at all. The `content` is a text, or the rows of a CSV."""
        from foundations.storage.files import write_csv, write_whole

        path = self.folder / name
        if isinstance(content, str):
            write_whole(path, content)
        else:
            write_csv(path, content)
        return path

    def checkpoints(self, depends_on: Any) -> "Checkpoints":
        """The run's checkpoints, for a loop of your own. `depends_on` is its data; the config is guarded already."""
        from foundations.storage.checkpoints import Checkpoints

        self._record_data()
        seconds = self.config.get("checkpoint_seconds", 20.0)
        settings = self._launch.settings()
        return Checkpoints(self.folder / "checkpoints", depends_on, seconds=seconds, say=self.say, settings=settings)

    def ledger(self, depends_on: Any) -> "Ledger":
        """A record of finished runs, whose `result(name, function, *arguments)` computes each number only once.

        `depends_on` holds the arrays that decide those numbers. A record made from others is refused.
        """
        from foundations.storage.ledger import Ledger

        self._record_data()
        return Ledger(self.folder, depends_on, self.say, self._launch.settings())

    # Going on from an earlier run.

    def start(self, classes: Sequence[type] = ()) -> Any:
        """The model that the field `start_from` names, or None if it names none. `classes` are as in `load_model`.

        The config lists the fields that a start decides as FROM_START. The model has the config's dropout and context.
        """
        from foundations.run import continuing

        if starts.FIELD in self.config and not hasattr(self._launch.experiment.config_module, "FROM_START"):
            raise InputError('the config must list the fields that a start decides, as in FROM_START = ("width",)')
        found = self._start()
        if not found:
            return None
        model = continuing.load(found, self._launch.experiment, self._launch.fields, classes)
        self.note(*continuing.describe(found, self._launch.experiment, self._launch.fields))
        return model

    def watch_test(self, data: Any, validation: slice = slice(0), start: str = "") -> None:
        """Warns if the start learnt from test or validation examples, and records this run's examples for the next.

        Args:
            data: what `read_splits`, `read_corpus`, `read_tagged` or `read_bitext` returned.
            validation: for a corpus, the part of its training ids that validates.
            start: the folder of the model that training begins from, if `start_from` does not name it.
        """
        from foundations.run import continuing

        found = starts.of_loaded(start) if start else self._start()
        self._watch = continuing.watch_test(found, self._launch.experiment, self._launch.fields, data, validation)
        self.note(*self._watch.notes)

    def _start(self) -> starts.Start | None:
        source = starts.source_of(self._launch.experiment, self._launch.fields)
        return starts.read_start(source) if source else None

    def _record_data(self) -> None:
        if self._watch:
            from foundations.run import leaks

            leaks.write_record(self.folder, self._watch.record)

    # Training.

    def optimizer(self, steps: int, rows: int = 1, batch_size: int = 1) -> "optax.GradientTransformation":
        """The config's optimizer, by `learning.recipe`, for `steps` batches of `batch_size` out of `rows`.

        It reads the fields `optimizer` and `learning_rate`, and any of `decay`, `clip`, `warmup` and `weight_decay`.
        Pass the method itself to a model's `fit`, which knows those three numbers.
        """
        from foundations.run import optimizers

        return optimizers.of_config(self.config, steps, rows, batch_size)

    def training(self) -> dict[str, Any]:
        """Keyword arguments for `learning.fit` or a model's `fit`, which make it train through `train`.

        They include any of the fields `root_seed`, `seeds`, `patience`, `tolerance` and `precision`.
        """
        return {"loop": self.train} | self._present("root_seed", "seeds", "patience", "tolerance", "precision")

    def train(
        self, objective: "Objective", batches: "Epochs", optimizer: "optax.GradientTransformation", **options: Any
    ) -> "State":
        """`learning.train`, with its `objective`, `batches`, `optimizer` and `options`, as a command should run it.

        It refuses what would not fit in memory, shows progress, keeps checkpoints in `folder`, and goes on from the
        last of them. Give each further training of a script its own job, from `within`.
        """
        from foundations.run.training import train

        if self._place in self._launch.trained:  # it would resume from the other's checkpoints, and train nothing
            raise InputError("this job has already trained a model; give the next its own, from job.within(name)")
        self._launch.trained.add(self._place)
        state = train(self, objective, batches, optimizer, **options)
        source = starts.source_of(self._launch.experiment, self._launch.fields)
        if source and options.get("start") is not None:
            from foundations.run import continuing

            is_seen = bool(self._watch and self._watch.is_validation_seen)
            validation = options.get("validation")
            self.note(*continuing.compare(source, objective, options["start"], validation, state, is_seen))
        return state

    def _present(self, *names: str) -> dict[str, Any]:
        return {name: self.config[name] for name in names if name in self.config}

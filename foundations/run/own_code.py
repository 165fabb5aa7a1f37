"""The user's own code behind a run, and whether it has been edited since."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from foundations.run import optimizers
from foundations.run.experiment import Experiment
from foundations.storage.files import reading

SCRIPT_DIGEST = "script.sha256"
OPTIMIZER_DIGEST = "optimizer.sha256"


class Code(NamedTuple):
    name: str  # for a message
    record: str  # the file of the work directory that keeps the digest
    digest: str


def of(experiment: Experiment, fields: Mapping[str, Any]) -> list[Code]:
    """The script if it is the user's, and any optimizer's files that the fields name."""
    found = [] if experiment.is_ours else [Code(experiment.script.name, SCRIPT_DIGEST, experiment.digest)]
    files = optimizers.files(fields)
    if files:
        digest = hashlib.sha256()
        for file in files:
            with reading(file):
                digest.update(file.read_bytes())
        found.append(Code(" or ".join(file.name for file in files), OPTIMIZER_DIGEST, digest.hexdigest()))
    return found


def edited(folder: Path, experiment: Experiment, fields: Mapping[str, Any]) -> list[Code]:
    """The code that differs from what ran in `folder`. Code of which the folder has no record counts as the same."""
    recorded = [code for code in of(experiment, fields) if (folder / code.record).is_file()]
    return [code for code in recorded if (folder / code.record).read_bytes() != code.digest.encode()]

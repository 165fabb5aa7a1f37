"""The command line: flags, the work directory, and the life of one run."""

from foundations.run.job import Job
from foundations.run.optimizers import named_optimizer, named_optimizers
from foundations.run.script import script
from foundations.run.user_code import UserCode

__all__ = ["Job", "UserCode", "named_optimizer", "named_optimizers", "script"]

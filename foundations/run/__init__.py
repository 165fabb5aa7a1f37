"""The command line: flags, the work directory, and the life of one run."""

from foundations.run.job import Job
from foundations.run.script import script
from foundations.run.user_code import UserCode

__all__ = ["Job", "UserCode", "script"]

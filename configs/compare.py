"""Defaults for the compare experiment."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.runs = ""  # work directories, folders of sweeps, or patterns such as runs/lr-*, separated by commas
    return config

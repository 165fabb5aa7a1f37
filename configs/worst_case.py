"""Defaults for the worst_case experiment."""

from ml_collections import ConfigDict

CHOICES = {"quantity": ("gap", "average_gap", "squared_distance", "squared_gradient")}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.optimizer = "sgd"  # a name that `optimizers --help` lists
    config.learning_rate = 1.0  # not divided by L
    config.momentum = 0.0  # for sgd, heavy_ball, nesterov and the like; 0 keeps the optimizer's default
    config.steps = 10  # at most 40, or 20 for a method that is not linear
    config.quantity = "gap"  # or average_gap, squared_distance, squared_gradient
    config.smoothness = 1.0  # L
    config.strong_convexity = 0.0  # m
    config.radius = 1.0  # the distance from the start to the minimiser
    return config

"""Defaults for the worst_case experiment."""

from ml_collections import ConfigDict

CHOICES = {
    "task": ("solve", "rate", "map", "tune"),
    "functions": ("smooth-convex", "quadratic", "lipschitz", "nonconvex", "composite", "projected"),
    "family": ("learning_rate", "momentum", "schedule", "momentum_schedule"),
}


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "solve"  # or rate, for all steps at once; map, of rates over two settings; or tune
    config.optimizer = "sgd"  # as in `optimizers --help`, such as adam(b2=0.95) or mine.py; item; triple_momentum
    config.learning_rate = 1.0  # not divided by L
    config.momentum = 0.0  # for sgd, heavy_ball, nesterov and the like; 0 keeps the optimizer's default
    config.table = ""  # in place of an optimizer, its coefficients, with ; between rows: "1.5;1.5,1.5"
    config.steps = 10  # at most 80, or 20 for a method that is not linear
    config.quantity = "gap"  # or average_gap, squared_distance, squared_gradient, least_squared_gradient; or gap=2,…
    config.functions = "smooth-convex"  # or quadratic, lipschitz, nonconvex, composite, projected
    config.smoothness = 1.0  # L
    config.strong_convexity = 0.0  # m
    config.lipschitz = 0.0  # G, for the class lipschitz; 0 means 1, or any second_moment
    config.start = ""  # distance, gap, or a sum such as gap=3,squared_distance=0.5; empty means as suits the class
    config.radius = 1.0  # the size of the start: by default, its distance from the minimiser
    config.noise = 0.0  # σ: each gradient has unbiased noise of variance at most σ²
    config.second_moment = 0.0  # B, for the class lipschitz: each noisy gradient has E‖g‖² ≤ B², as in Theorem 3.3.1
    config.prove = True  # whether to make an exact proof of the bound, and save it
    config.family = "schedule"  # what tune chooses: learning_rate, momentum, schedule or momentum_schedule
    return config

"""What decided a prediction (section 6.1.3): Shapley values for any function, and the heads of a Transformer."""

from foundations.explain.shapley import Shapley, shapley_values

__all__ = ["Shapley", "shapley_values"]

"""Chapter 4: logistic regression and neural networks."""

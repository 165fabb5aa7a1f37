"""Hand-written optimizers. Each is an ordinary optax transformation over any pytree.

As in optax, a chain passes along a vector that points uphill, D·g, and its last link turns that into the step −α·D·g.
`sgd` and the line searches are such last links: `optax.chain(newton_direction(), armijo())` is damped Newton.
"""

from foundations.optim.averaging import average
from foundations.optim.descent import diminishing, gradient_descent, sgd
from foundations.optim.directions import newton, newton_direction, precondition
from foundations.optim.line_search import armijo, exact_line_search, limited_line_search
from foundations.optim.stopping import Status, stop_when

__all__ = [
    "Status",
    "armijo",
    "average",
    "diminishing",
    "exact_line_search",
    "gradient_descent",
    "limited_line_search",
    "newton",
    "newton_direction",
    "precondition",
    "sgd",
    "stop_when",
]

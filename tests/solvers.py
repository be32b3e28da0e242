"""Each solver with its default settings."""

from ridgeserve.settings.methods import METHODS

primal, ridge = METHODS["ridge"]().solvers()
absolute, svm, logistic, perceptron = (
    METHODS[name]().solvers()[0] for name in ("absolute", "svm", "logistic", "perceptron")
)

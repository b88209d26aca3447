"""Tune a model with Optuna against a reusable holdout. It needs optuna and scikit-learn.

The data are the handwritten digits of Alpaydin and Kaynak (UCI), which come with scikit-learn.
"""

import optuna
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import trueboard

X_train, X_test, y_train, y_test = train_test_split(
    *load_digits(return_X_y=True), train_size=300, random_state=0
)
holdout = trueboard.Holdout(y_test, metric="accuracy", budget=30)


def predict(settings):
    return SVC(**settings).fit(X_train, y_train).predict(X_test)


def objective(trial):
    trial.suggest_float("C", 0.1, 100, log=True)
    trial.suggest_float("gamma", 1e-5, 1e-1, log=True)
    return holdout.score(predict(trial.params)).score


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(objective, n_trials=30)
favourite = predict(study.best_params)

print(f"Best score in the search: {study.best_value:.3f}")
checked = holdout.check(favourite)
low, high = checked.interval
print(f"On fresh rows: {checked.score:.3f}, so from {low:.3f} to {high:.3f}. Held up: {checked.held_up}")
print(f"On the held-back rows: {holdout.close(favourite).score:.3f}")

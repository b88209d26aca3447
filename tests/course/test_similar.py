import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.pools import refused_for, solution_file
from tests.web.visitors import host_of, words
from trueboard.core.likeness import Compared, alike, groups_of, symbols_of


@pytest.fixture(scope="module")
def field():
    """The labels, and the probabilities of twelve models from four families."""
    features, labels = make_classification(3000, n_informative=6, flip_y=0.05, random_state=0)
    families = [
        LogisticRegression(),
        GaussianNB(),
        KNeighborsClassifier(15),
        DecisionTreeClassifier(max_depth=6),
    ]
    families[3].set_params(random_state=0)
    models = [
        family.fit(features[part:1500:3], labels[part:1500:3]).predict_proba(features[1500:])[:, 1]
        for family in families
        for part in range(3)
    ]
    return labels[1500:], models


def flipped(guesses, share):
    return guesses ^ (np.random.default_rng(0).random(len(guesses)) < share)


def found(predictions, labels, given=()):
    entries = [
        Compared(team, np.mean((each > 0.5) == labels), symbols_of(each))
        for team, each in enumerate(predictions)
    ]
    return [(pair.first, pair.second) for pair in alike(entries, list(map(symbols_of, given)))]


@pytest.mark.parametrize("victim", [0, 4, 8, 11])
def test_it_finds_a_disguised_copy_and_no_honest_pair(field, victim):
    labels, probabilities = field
    classes = [each > 0.5 for each in probabilities]
    assert found(classes, labels) == found(probabilities, labels) == []
    assert found([*classes, flipped(classes[victim], 0.01)], labels) == [(victim, 12)]
    assert found([*probabilities, 0.9 * probabilities[victim] + 0.05], labels) == [(victim, 12)]
    assert found([*probabilities, probabilities[victim].round(2)], labels) == [(victim, 12)]


def test_teams_with_one_model_are_one_group(field):
    _, probabilities = field
    everyone = [*probabilities, *[probabilities[0]] * 4, probabilities[5]]
    entries = [Compared(team, None, symbols_of(each)) for team, each in enumerate(everyone)]
    groups = groups_of(alike(entries), range(len(entries)))
    assert [sorted({end for pair in each for end in pair[:2]}) for each in groups] == [
        [0, 12, 13, 14, 15],
        [5, 16],
    ]


def test_the_sample_and_the_hosts_baseline_are_nobodys_to_copy(field):
    labels, probabilities = field
    classes, constant = [each > 0.5 for each in probabilities], np.zeros(len(labels), bool)
    assert found([*classes, constant, constant, classes[0]], labels) == [(0, 14)]
    assert found([*classes, constant, constant, classes[0]], labels, given=[classes[0]]) == []


def test_the_host_sees_a_copy_of_an_earlier_entry(trueboard, server, tmp_path, field):
    labels, probabilities = field
    slug, classes = server.create(solution_file(tmp_path, labels)), [each > 0.5 for each in probabilities]
    teams = [server.team(slug, name) for name in ("Oak", "Elm", "Ash", "Fir")]
    for team, guesses in zip(
        [*teams[:3], teams[0], teams[3]], [*classes[::3], flipped(classes[0], 0.01)], strict=True
    ):
        team.submit(slug, guesses.astype(int), order="pool")
    assert [(each.teams, each.submission_ids) for each in server.admin.similar(slug).items] == [
        (["Oak", "Fir"], [1, 5])
    ]
    assert "Fir (#5)" in trueboard("similar", slug).stdout
    assert "Fir Download #5" in words(host_of(server).get(f"/competitions/{slug}/host/similar").text)
    with refused_for("forbidden"):
        teams[0].similar(slug)

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from faceillum.core import unit_rows
from faceillum.evaluation.rates import Tally
from faceillum.evaluation.trials import Trials

ALL = slice(None)


def made_up(people, each, seed=0):
    """Unit vectors of photographs and of their relit copies, and who is in them."""
    random, person = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    vectors = random.normal(size=(people, 16))[person] + random.normal(0, 0.6, (len(person), 16))
    return unit_rows(vectors), unit_rows(vectors + random.normal(0, 0.5, vectors.shape)), person


def tallied(gallery, probes, people=None, pairs=None):
    trials = Trials([str(k) for k in range(len(gallery))], people, pairs)
    tally = Tally(gallery[:, None], np.ones(len(gallery), bool), trials, 1)
    for index, probe in enumerate(probes):
        tally.add(index, [probe])
    return tally


def slow_rates(distances, same, false_matches):
    accepted, kept, _ = roc_curve(same, -distances, drop_intermediate=False)
    crossing = np.argmin(abs(accepted - 1 + kept))
    return 1 - kept[accepted <= false_matches].max(), accepted[crossing]


@pytest.mark.parametrize("each", [1, 3])
def test_rates_against_every_pair(each):
    gallery, probes, person = made_up(90, each)
    distances, same = np.linalg.norm(probes[:, None] - gallery, axis=2), person[:, None] == person
    used = ~np.eye(len(person), dtype=bool) | (each == 1)
    row = tallied(gallery, probes, person).summary(ALL, 0.01)
    wanted = slow_rates(distances[used], same[used], 0.01)
    assert [row["false_rejections"], row["equal_error_rate"]] == pytest.approx(wanted, abs=0.006)
    nearest = np.where(used, distances, np.inf).argmin(1)
    assert row["rank_one"] == pytest.approx(np.mean(person[nearest] == person))


def test_only_listed_pairs_count():
    gallery, probes, person = made_up(200, 2)
    pairs = [(k, k + 1, k % 2 == 0) for k in range(399)]
    first, second, same = np.transpose(pairs)
    row = tallied(gallery, probes, pairs=pairs).summary(ALL, 0.05)
    wanted = slow_rates(np.linalg.norm(gallery[first] - probes[second], axis=1), same, 0.05)
    assert [row["false_rejections"], row["equal_error_rate"]] == pytest.approx(wanted, abs=0.011)
    assert np.isnan(row["rank_one"])


def test_too_few_pairs_give_no_rate():
    tally = tallied(*made_up(24, 1))  # 276 pairs, and 1% needs 300
    assert tally.pairs_needed(0.01) == 300 and not tally.pairs_needed(0.02)
    assert np.isnan(tally.summary(ALL, 0.01)["false_rejections"])
    assert tally.det(ALL).false_matches.min() >= 3 / 276


def test_intervals_hold_the_true_rate():
    truth = tallied(*made_up(700, 2, 99)).summary(ALL, 0.05)
    rows = [tallied(*made_up(40, 2, seed)).summary(ALL, 0.05) for seed in range(20)]
    for name in ("false_rejections", "equal_error_rate"):
        low, high = np.transpose([[row[f"{name}_low"], row[f"{name}_high"]] for row in rows])
        assert np.mean((low <= truth[name]) & (truth[name] <= high)) >= 0.85
        assert np.mean(high - low) < 4.8 * np.std([row[name] for row in rows])


def test_no_errors_among_few_people_is_not_certainty():
    row = tallied(np.eye(30), np.eye(30), np.arange(30)).summary(ALL, 0.01)
    assert (row["equal_error_rate"], row["equal_error_rate_high"]) == (0, 0.1)
    assert (row["rank_one"], row["rank_one_low"]) == (1, 0.9)


def test_lfws_list_of_pairs(tmp_path):
    names = ["Ann_Lee/Ann_Lee_0001.jpg", "Ann_Lee/Ann_Lee_0002.jpg", "Bob/Bob_0003.jpg"]
    file = tmp_path / "pairs.txt"
    file.write_text("1\t1\r\nAnn_Lee\t1\t2\r\nBob\t3\tAnn_Lee\t2\r\n\r\n")
    trials = Trials(names, None, file)
    assert [one.tolist() for one in trials.of(1)] == [[0], [2]]
    assert trials.person.tolist() == [0, 0, 1] and trials.named
    for text, message in {"Bob 3 4": "Bob_0004", "10\nBob": "line 2", "": "no pairs"}.items():
        file.write_text(text)
        with pytest.raises(ValueError, match=message):
            Trials(names, None, file)

"""The arithmetic, on made-up vectors that stand for photographs and their relit copies."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

import faceillum as fi
from faceillum.evaluation.embedding import Reading
from faceillum.lab.batches import Attempt

LAMPS = "under the lamps"


@pytest.fixture
def audit(monkeypatch):
    """`fi.audit` of embeddings (photographs, 1 + lamps, D), in which NaN is a lost face."""

    def audit(vectors, people=None, **options):
        rows = [[None if np.isnan(one[0]) else one for one in photo] for photo in vectors]
        done = [Attempt(str(k), Reading(row)) for k, row in enumerate(rows)]
        monkeypatch.setattr("faceillum.evaluation.auditing.readings", lambda *_: (x for x in done))
        lights = fi.direction(np.arange(vectors.shape[1] - 1), 0)
        return fi.audit(print, [None] * len(vectors), people, lights, **options)

    return audit


def made_up(people, each, seed=0, lamps=(0.5,), size=16):
    random, person = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    taken = random.normal(size=(people, size))[person] + random.normal(0, 0.6, (len(person), size))
    return np.stack([taken + random.normal(0, s, taken.shape) for s in (0, *lamps)], 1), person


def every_pair(vectors, person, light, metric="cosine"):
    """Distances, and whether each is of one person."""
    others = ~np.eye(len(person), dtype=bool)
    distances = cdist(vectors[:, light], vectors[:, 0], metric)
    return distances[others], (person[:, None] == person)[others]


def equal_error_rate(distances, same):
    accepted, kept, _ = roc_curve(same, -distances, drop_intermediate=False)
    return accepted[np.argmin(abs(accepted - 1 + kept))]


@pytest.mark.parametrize(("metric", "threshold"), [("euclidean", 4.5), ("cosine", 0.5)])
def test_a_given_threshold_is_counted_exactly_under_every_lamp(audit, metric, threshold):
    vectors, person = made_up(60, 3, lamps=(0.3, 0.8))
    report = audit(vectors, person, threshold=threshold, metric=metric)
    assert (report.threshold, report.metric) == (threshold, metric)
    rows = [report.overall.iloc[0], report.by_lamp.iloc[0], report.by_lamp.iloc[1]]
    for light, row in enumerate(rows):
        distances, same = every_pair(vectors, person, light, metric)
        assert row.false_rejections == np.mean(distances[same] > threshold) > 0
        assert row.false_matches == np.mean(distances[~same] <= threshold) > 0
        assert row.margin == pytest.approx(threshold - distances[same].mean())
        assert row.least_margin == pytest.approx(threshold - distances[same].max())
        assert row.equal_error_rate == pytest.approx(equal_error_rate(distances, same), abs=0.003)
        nearest = distances.reshape(len(person), -1).argmin(1)
        assert row.rank_one == same.reshape(len(person), -1)[range(len(person)), nearest].mean()
    pooled = report.overall.false_rejections[LAMPS]
    assert pooled == pytest.approx(report.by_lamp.false_rejections.mean())


def test_a_threshold_is_set_once_as_photographed_even_on_long_vectors(audit):
    vectors, person = made_up(50, 2, lamps=(1,), size=4000)
    vectors += np.random.default_rng(1).normal(0, 4, (100, 1, 4000))
    report = audit(vectors, person)
    distances, same = every_pair(vectors, person, 0)
    assert report.metric == "cosine" and report.overall.false_matches.iloc[0] == 0.01
    assert report.threshold == pytest.approx(np.sort(distances[~same])[98])
    distances, same = every_pair(vectors, person, 1)
    assert report.by_lamp.false_rejections[0] == np.mean(distances[same] > report.threshold)
    wanted = equal_error_rate(distances, same)
    assert report.by_lamp.equal_error_rate[0] == pytest.approx(wanted, abs=0.01)
    again = audit(vectors, person, threshold=report.threshold, metric=report.metric)
    assert again.overall.equals(report.overall)


def test_a_threshold_in_the_wrong_metric_is_pointed_out(audit):
    assert "misjudged" in audit(*made_up(10, 2), threshold=0.5).notes[-1]


def test_lone_photographs_are_matched_with_themselves(audit):
    vectors, person = made_up(40, 1, lamps=(1,))
    report = audit(vectors, person, threshold=4)
    moved = np.linalg.norm(vectors[:, 1] - vectors[:, 0], axis=1)
    assert report.overall.false_rejections.to_dict() == {LAMPS: np.mean(moved > 4)}


def test_only_listed_pairs_count(audit):
    vectors, _ = made_up(200, 2)
    pairs = [(k, k + 1, k % 2 == 0) for k in range(399)]
    first, second, same = np.transpose(pairs)
    row = audit(vectors, pairs=pairs, threshold=4.5).by_lamp.iloc[0]
    distances = np.linalg.norm(vectors[first, 0] - vectors[second, 1], axis=1)
    assert row.false_rejections == np.mean(distances[same == 1] > 4.5)
    assert row.false_matches == np.mean(distances[same == 0] <= 4.5)
    assert row.equal_error_rate == pytest.approx(equal_error_rate(distances, same), abs=0.006)
    assert np.isnan(row.rank_one)


def test_groups_keep_lost_faces_apart_from_unmatched_ones(audit):
    vectors, person = made_up(12, 2, lamps=(0.5, 0.5))
    vectors[0, 1:] = vectors[2] = np.nan  # the second is lost as photographed too
    report = audit(vectors, person, groups=np.where(person < 6, "b", "a"), threshold=4)
    a, b = report.by_group.loc["a"], report.by_group.loc["b"]
    assert list(report.by_group) == list(report.overall) and (a.people, b.people) == (6, 6)
    assert (a.lost, a.lost_pairs, b.lost, b.lost_pairs, b.genuine_pairs) == (0, 0, 4, 4, 22)
    distances = np.linalg.norm(vectors[:, 1:] - vectors[np.arange(24) ^ 1, :1], axis=2)
    assert [b.unmatched_pairs, a.unmatched_pairs] == (distances > 4).reshape(2, -1).sum(1).tolist()
    assert b.false_rejections == (4 + b.unmatched_pairs) / 22
    assert report.overall.lost.tolist() == [1, 4] and report.by_photo.lost_pairs.sum() == 4


def test_too_few_pairs_set_no_threshold(audit):
    report = audit(*made_up(24, 1))  # 276 pairs, and 1% needs 300
    assert np.isnan(report.threshold) and "needs 300 pairs" in report.notes[0]
    assert report.overall[["false_rejections", "false_matches", "margin"]].isna().all(axis=None)
    assert report.det.false_matches.min() >= 3 / 276


def test_no_errors_among_few_people_is_not_certainty(audit):
    report = audit(np.stack([np.eye(30)] * 2, 1), range(30))
    row = report.overall.iloc[0]
    assert (row.equal_error_rate, row.equal_error_rate_high) == (0, 0.1)
    assert (row.rank_one, row.rank_one_low) == (1, 0.9)
    assert row.equal_error_rate_floor and row.rank_one_floor and row.false_rejections_floor
    same = report.compare(report).iloc[0]
    assert (same.rank_one_low, same.rank_one_high, same.rank_one_floor) == (-0.1, 0.1, True)


@pytest.mark.slow
def test_intervals_hold_the_true_rate(audit):
    truth = audit(*made_up(1000, 2, 99), threshold=5.5).by_lamp.iloc[0]
    rows = [audit(*made_up(40, 2, seed), threshold=5.5).by_lamp.iloc[0] for seed in range(60)]
    for name in ("false_rejections", "false_matches", "equal_error_rate", "margin"):
        low, high = np.transpose([[row[f"{name}_low"], row[f"{name}_high"]] for row in rows])
        assert np.mean((low <= truth[name]) & (truth[name] <= high)) >= 0.88
        if name != "false_rejections":  # which is at its floor
            assert np.mean(high - low) < 5.5 * np.std([row[name] for row in rows])


def test_a_small_gain_shows_only_when_the_people_are_paired(audit):
    vectors, person = made_up(40, 3, lamps=(0.5,))
    worse = vectors.copy()
    worse[:, 1] += 0.2 * (vectors[:, 1] - vectors[:, 0])
    new, old = (audit(one, person, threshold=4.2) for one in (vectors, worse))
    change = new.compare(pickle.loads(pickle.dumps(old))).loc[LAMPS]
    ours, theirs = new.overall.loc[LAMPS], old.overall.loc[LAMPS]
    assert change.false_rejections == pytest.approx(ours.false_rejections - theirs.false_rejections)
    assert change.false_rejections_high < 0 and not change.false_rejections_floor
    assert ours.false_rejections_high > theirs.false_rejections_low
    with pytest.raises(ValueError, match="the same photographs"):
        new.compare(audit(vectors, np.roll(person, 1)))


@pytest.mark.slow
def test_two_random_models_are_seldom_told_apart(audit):
    random, person, verdicts = np.random.default_rng(0), np.repeat(range(10), 3), []
    for _ in range(200):
        one, other = (audit(random.normal(size=(30, 5, 16)), person) for _ in range(2))
        change = one.compare(other).loc[LAMPS]
        verdicts.append(change.equal_error_rate_low * change.equal_error_rate_high > 0)
    assert np.mean(verdicts) <= 0.08

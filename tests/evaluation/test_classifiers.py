import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from streamdet.evaluation.cache import FEATURES
from streamdet.evaluation.classifiers import NEIGHBOURS, feature_columns, fit_classifier
from streamdet.evaluation.study import Study


def test_each_method_sees_its_own_features():
    def names(method):
        return " ".join(FEATURES[column] for column in feature_columns(method))

    assert names("cascade") == names("knn") == names("xgboost") == "RMA RIET RPH RIED NCR MSC"
    assert names("cascade without RPH") == "RMA RIET RIED NCR MSC"
    assert (names("tri-hull"), names("tf-hull")) == ("RMA RPH RIED", "RI MSC NCR")


def test_the_sign_of_knn_is_the_neighbours_vote():
    rng = np.random.default_rng(0)
    y = (rng.random(600) < 0.3).astype(int)
    x, rows = rng.normal(size=(600, 6)) + y[:, None], rng.normal(size=(300, 6)) + 0.5
    vote = KNeighborsClassifier(NEIGHBOURS).fit(x / x.std(axis=0), y).predict(rows / x.std(axis=0))
    score = fit_classifier("knn", x, y, y, Study())(rows)
    assert np.array_equal(score > 0, vote == 1)
    assert len(set(score)) == len(score)

import numpy as np
import pytest

from prevalent.errors import BadInputError
from prevalent.features.expression import ExpressionView
from tests.classifiers.data import log_levels, profiles

FORMS = {
    "logs": ("as given", lambda logs, random: logs),
    "log ratios": ("as given", lambda logs, random: logs - logs.mean(axis=0)),
    "logs, mostly zero": ("as given", lambda logs, random: np.log1p(random.poisson(2 ** (logs - 9)))),
    "intensities": ("intensities", lambda logs, random: 2**logs),
    "intensities, many negative": (
        "intensities",
        lambda logs, random: 2**logs + random.normal(-50, 40, logs.shape),
    ),
    "ratios": ("intensities", lambda logs, random: 2 ** (logs - 10)),
    "counts": ("counts", lambda logs, random: random.poisson(2**logs) * 1.0),
    "counts, mostly zero": ("counts", lambda logs, random: random.poisson(2 ** (logs - 9)) * 1.0),
}


def values(form, seed=0):
    return FORMS[form][1](log_levels(seed=seed), np.random.default_rng(seed))


def view(form):
    return ExpressionView.fit(profiles(values(form)).data)


def seen(form, x):
    return view(form).transform(profiles(x).data)


@pytest.mark.parametrize("form", FORMS)
def test_the_scale_is_inferred_and_new_samples_on_it_are_taken(form):
    assert view(form).scaling.scale == FORMS[form][0]
    x = values(form, 1)
    together = seen(form, x)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(np.vstack([seen(form, row[None]) for row in x[:5]]), together[:5])


@pytest.mark.parametrize("form", ["intensities", "counts"])
def test_the_absence_of_the_brightest_genes_does_not_move_the_others(form):
    x = values(form, 1)
    dim = x.mean(axis=0) < np.quantile(x.mean(axis=0), 0.6)
    found = seen(form, np.where(dim, x, np.nan))
    assert np.isnan(found[:, ~dim]).all()
    assert np.abs(found - seen(form, x))[:, dim].mean() < 0.06


def test_sequencing_depth_does_not_matter():
    x = values("counts", 1)
    np.testing.assert_allclose(seen("counts", 20 * x), seen("counts", x))


@pytest.mark.parametrize(
    ("trained", "sent"),
    [
        ("logs", "intensities"),
        ("intensities", "logs"),
        ("counts", "logs"),
        ("logs", "log ratios"),
        ("ratios", "log ratios"),
    ],
)
def test_another_scale_is_refused_by_name(trained, sent):
    with pytest.raises(BadInputError, match="different scale"):
        seen(trained, values(sent, 1))


def test_one_failed_sample_does_not_stop_a_batch():
    x = values("counts", 1)
    x[0], x[1] = 0, np.nan
    assert np.isfinite(seen("counts", x)[2:]).all()


def test_nothing_but_missing_values_is_refused():
    with pytest.raises(BadInputError, match="missing"):
        ExpressionView.fit(profiles(np.full((6, 3), np.nan)).data)

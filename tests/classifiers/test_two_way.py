import json

import numpy as np
import pytest

from prevalent.errors import BadInputError
from prevalent.modelling.training import train
from tests.classifiers import data

POISSON = {"classifier": "two-way-poisson", "folds": 3}
GAUSSIAN = {"classifier": "two-way-gaussian", "folds": 3}


@pytest.mark.parametrize("preset", ["recommended", "classic"])
@pytest.mark.parametrize("make", [data.texts, data.counts])
def test_the_most_telling_word_clusters_are_the_topics(make, preset):
    model = train(make(), POISSON | {"clusters": 4, "components": 1, "preset": preset})
    answer = json.loads(json.dumps(model.clusters(), allow_nan=False))
    topics = {cluster["highest_in"]: set(cluster["names"]) for cluster in answer["clusters"][:3]}
    assert topics == {name: {f"w{10 * k + i}" for i in range(10)} for k, name in enumerate("abc")}
    separations = [cluster["separation"] for cluster in answer["clusters"]]
    assert separations == sorted(separations, reverse=True)
    first = answer["clusters"][0]
    assert answer["components"][np.argmax(first["levels"])]["class"] == first["highest_in"]
    assert "the" not in {name for cluster in answer["clusters"] for name in cluster["names"]}


def test_classic_statistics_are_the_sums_of_each_clusters_counts():
    model, batch = (
        train(data.counts(), POISSON | {"clusters": 4, "preset": "classic"}),
        data.counts(5, seed=1),
    )
    answer, counts = model.reduce(batch), batch.data.matrix.toarray()
    for cluster in model.clusters()["clusters"]:
        sums = answer["statistics"][:, answer["columns"].index(f"sum_{cluster['cluster']}")]
        np.testing.assert_allclose(sums, counts[:, [int(name[1:]) for name in cluster["names"]]].sum(axis=1))


@pytest.mark.parametrize("options", [GAUSSIAN, {}])
def test_the_most_telling_gene_cluster_holds_raised_genes(options):
    first = train(data.expression(), options).clusters()["clusters"][0]
    assert {"abc"[int(name[1:]) // 20] for name in first["names"]} == {first["highest_in"]}


def test_missing_genes_add_counts_to_the_statistics():
    model, values = (
        train(data.expression(), GAUSSIAN | {"clusters": 5}),
        data.expression(6, seed=1).data.numbers,
    )
    assert model.reduce(data.profiles(values))["statistics"].shape == (6, 10)
    values[:, ::3] = np.nan
    answer = model.reduce(data.profiles(values))
    assert answer["statistics"].shape == (6, 15)
    assert answer["columns"][::5] == ["sum_0", "squares_0", "count_0"]
    assert data.accuracy(model, data.profiles(values)) == 1


def test_categories_are_clustered_by_level():
    names = {
        name for cluster in train(data.table(), GAUSSIAN).clusters()["clusters"] for name in cluster["names"]
    }
    assert {"p", "colour=red"} < names


def test_words_per_class_limits_the_vocabulary():
    clusters = train(data.texts(), POISSON | {"words_per_class": 10, "clusters": 0}).clusters()["clusters"]
    assert [cluster["size"] for cluster in clusters] == [1] * 30


def test_the_card_tells_how_em_went_and_how_values_were_transformed():
    training = train(data.expression(), GAUSSIAN | {"components": 2}).card["training"]
    assert (training["components"], training["live_components"], training["converged"]) == (6, 6, True)
    assert training["transform"].startswith("log2")


def test_other_models_say_how_to_get_clusters():
    with pytest.raises(BadInputError, match="classifier=two-way-poisson"):
        train(data.texts(), {"folds": 2}).clusters()


def test_mda_refuses_wide_data_with_the_remedy():
    with pytest.raises(BadInputError, match=r"400 columns.*classifier=two-way-gaussian"):
        train(data.expression(), {"classifier": "mda"})

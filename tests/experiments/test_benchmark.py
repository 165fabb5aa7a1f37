import jax
import numpy as np
import pytest

from foundations.benchmarks import ensembles, races, sparse


@pytest.mark.parametrize("method", ensembles.RATES)
def test_the_engine_and_its_peers_do_the_same_work(method):
    """With one signed row there is no chance, so all must reach the same loss."""
    work = ensembles.Work(np.array([[1.0, 2], [-1, -2]]), np.array([1.0, -1]), method, seeds=2, steps=30)
    losses = [prepare(work)(0) for prepare in (ensembles.by_us, ensembles.by_plain_jax, ensembles.by_numpy)]
    assert losses == pytest.approx([losses[0]] * 3, rel=1e-10) and losses[0] < np.log(2) - 0.01


@pytest.mark.slow
def test_a_race_gives_a_ratio_and_a_missing_peer_is_skipped_by_name(command, monkeypatch):
    pytest.importorskip("nltk")
    monkeypatch.setitem(races.RACES, "torch", ("no_such_peer", None))
    status, output, results = command("benchmark", "--config.peers=torch,nltk", "--config.rounds=1", "--workdir=work")
    assert status == 0 and list(results["metrics"]) == ["nltk_parses"]
    (note,) = results["notes"]
    assert note.startswith("no_such_peer is not installed, so it was skipped. Install torch with pip")
    assert output.out.count("6,918 trees") == 2  # the first ten Catalan numbers, added up


def test_the_sparse_race_is_on_rows_of_the_stated_length_that_can_be_learnt():
    shape = 300, 5000, 20
    matrix, _ = sparse.generated(*shape)
    assert matrix.nnz / 300 == pytest.approx(20, rel=0.1)
    assert sparse.by_scikit_learn(shape, 1, 2)(0) < np.log(2) - 0.1


def test_a_tpu_is_refused_since_only_one_process_can_open_it(command, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    status, output, _ = command("benchmark")
    assert status == 2 and "JAX_PLATFORMS=cpu" in output.err

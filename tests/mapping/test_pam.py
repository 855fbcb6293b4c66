import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch.utils._python_dispatch import TorchDispatchMode

from visipam import Graph, UserError, pam
from visipam.mapping import fast
from visipam.mapping.pam import CHUNK_ENTRIES, Schedule

BRIEF = Schedule(25, 0.5, 0.2, "printed")
both = pytest.mark.parametrize("solver", ["fast", BRIEF], ids=["fast", "graduated"])
sizes, seeds, alphas = st.integers(1, 9), st.integers(0, 1000), st.sampled_from([0.0, 0.3, 0.9, 1.0])


@pytest.mark.parametrize("solver", ["fast", "paper"])
@pytest.mark.parametrize("space", [2, 3])
def test_a_planted_permutation_is_recovered(plant, solver, space):
    problem = plant(10, space=space)
    found = pam(problem.source, problem.target, solver=solver)
    assert_array_equal(found.strongest_source(), problem.origin)
    assert_array_equal(found.strongest_target(), problem.origin.argsort())


@pytest.mark.parametrize("directed", [False, True])
def test_edges_alone_recover_it_when_the_nodes_say_nothing(plant, directed):
    problem = plant(25, batch=(8,), jitter=0.7 if directed else 0.005, noise=100, directed=directed)
    assert (pam(problem.source, problem.target, 0.0).strongest_source() == problem.origin).mean() > 0.97


@pytest.mark.parametrize(("n", "k"), [(6, 15), (15, 6), (1, 5), (5, 1), (2, 40), (40, 2)])
def test_spare_nodes_on_either_side_leave_the_true_pairs_alone(plant, n, k):
    problem = plant(n, k, noise=0.3)
    found = pam(problem.source, problem.target, 0.8)
    (targets,) = np.nonzero(problem.origin < n)
    assert_array_equal(found.strongest_source()[targets], problem.origin[targets])
    assert_array_equal(found.strongest_target()[problem.origin[targets]], targets)


def test_nodes_that_are_all_much_alike_are_still_told_apart(plant):
    problem = plant(12, noise=0.3)
    source, target = (Graph(graph.nodes + 30, graph.edges) for graph in (problem.source, problem.target))
    found = pam(source, target, 1.0)
    assert found.node_similarity.min() > 0.99
    assert_array_equal(found.strongest_source(), problem.origin)
    assert found.mapping.amax(1).min() > 0.9


def test_the_fast_solver_is_as_accurate_as_the_papers_on_noisy_problems(plant):
    problem = plant(12, batch=(32,), jitter=0.15, noise=3.0)
    fast, paper = (
        (pam(problem.source, problem.target, solver=solver).strongest_source() == problem.origin).mean()
        for solver in ("fast", "paper")
    )
    assert 0.5 < paper < fast


@both
@given(sizes, sizes, seeds, alphas, st.booleans())
def test_rows_sum_to_one(plant, solver, n, k, seed, alpha, bistochastic):
    problem = plant(n, k, seed=seed, noise=3)
    mapping = np.asarray(pam(problem.source, problem.target, alpha, solver, bistochastic=bistochastic).mapping)
    assert mapping.shape == (n, k)
    assert mapping.min() >= 0
    assert_allclose(mapping.sum(1), 1, atol=1e-5)


@both
@given(st.lists(st.tuples(sizes, sizes), min_size=2, max_size=4), seeds, st.sampled_from([0.3, 1.0]), st.booleans())
def test_neither_padding_nor_company_changes_an_answer(plant, solver, shapes, seed, alpha, bistochastic):
    assume(not bistochastic or all(n > 1 for n, _ in shapes))  # balancing ties a lone source's targets exactly
    problems = [plant(n, k, seed=seed + index, noise=3, jitter=0.2) for index, (n, k) in enumerate(shapes)]
    sources, targets = Graph.stack([p.source for p in problems]), Graph.stack([p.target for p in problems])
    together = pam(sources, targets, alpha, solver, bistochastic=bistochastic)
    for index, (problem, (n, k)) in enumerate(zip(problems, shapes, strict=True)):
        alone = pam(problem.source, problem.target, alpha, solver, bistochastic=bistochastic)
        padded = torch.zeros_like(together.mapping[index])
        padded[:n, :k] = alone.mapping
        assert_allclose(together.mapping[index], padded, atol=2e-3)
        assert_allclose(together.energy[index], alone.energy, atol=1e-3)


@both
def test_whatever_lies_under_a_mask_is_ignored(plant, solver):
    problem, keep = plant(8), np.array([0, 1, 1, 0, 1, 1, 0, 1], bool)
    source = problem.source
    masked = pam(Graph(source.nodes, source.edges, keep), problem.target, solver=solver).mapping
    cut = pam(Graph(source.nodes[keep], source.edges[keep][:, keep]), problem.target, solver=solver).mapping
    assert_allclose(masked[keep], cut, atol=1e-4)
    assert not masked[~keep].any()


@both
@given(st.integers(3, 9), st.integers(3, 9), seeds, alphas)
def test_the_order_of_the_nodes_does_not_matter(plant, solver, n, k, seed, alpha):
    problem, order = plant(n, k, seed=seed), np.random.default_rng(seed).permutation(k)
    shuffled = Graph(problem.target.nodes[order], problem.target.edges[order][:, order])
    expected = pam(problem.source, problem.target, alpha, solver).mapping[:, order]
    assert_allclose(pam(problem.source, shuffled, alpha, solver).mapping, expected, atol=2e-3)


@both
def test_batches_broadcast_and_chunks_join_up(plant, solver, monkeypatch):
    source, target = plant(6, batch=(3, 1), jitter=0.3).source, plant(6, batch=(4,), jitter=0.3).target
    monkeypatch.setitem(CHUNK_ENTRIES, "cpu", 1700)
    found = pam(source, target, solver=solver, trace=True)
    assert_array_equal(found.history[-1], found.mapping)
    for a, b in np.ndindex(3, 4):
        pair = Graph(source.nodes[a, 0], source.edges[a, 0]), Graph(target.nodes[b], target.edges[b])
        alone = pam(*pair, solver=solver)
        assert_allclose(found.mapping[a, b], alone.mapping, atol=1e-3)
        assert_allclose(found.energy[a, b], alone.energy, atol=1e-3)


AWKWARD = {
    "one node": [[1.0, 2.0]],
    "coincident": [[0.1, 0.7]] * 5,
    "two coincide": [[0, 0], [0, 0], [1, 2]],
    "on a line": [[0, 3], [1, 3], [2, 3]],
    "flat in 3D": [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]],
}


@pytest.mark.parametrize("positions", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("form", ["printed", "gradient", "standardised"])
@pytest.mark.parametrize("beta", [0.1, 1e9])
def test_awkward_graphs_and_a_large_beta_give_no_nan(positions, form, beta):
    for fill, alpha, bistochastic in ((0, 0.5, False), (1, 0.0, False), (1, 0.5, True), (0, 1.0, False)):
        graph = Graph.from_positions(np.full((len(positions), 3), fill), positions)
        found = pam(graph, graph, alpha, Schedule(5, beta, beta, form), bistochastic=bistochastic)
        assert_allclose(found.mapping.sum(1), 1, atol=1e-5)
        assert found.energy.isfinite()


@both
def test_numpy_lists_and_tensors_with_gradients_agree_and_are_left_unchanged(plant, solver):
    problem = plant(5)
    nodes, edges = problem.source.nodes.clone(), problem.source.edges.clone()
    expected = pam(problem.source, problem.target, solver=solver).mapping
    assert torch.equal(nodes, problem.source.nodes)
    assert torch.equal(edges, problem.source.edges)
    for convert in (np.asarray, torch.Tensor.tolist, lambda values: values.clone().requires_grad_()):
        found = pam(Graph(convert(nodes), convert(edges)), problem.target, solver=solver)
        assert_allclose(np.asarray(found.mapping), expected, atol=1e-5)


class Watch(TorchDispatchMode):
    """Notes the largest tensor made, and counts the operations that would make a GPU's host wait."""

    largest = waits = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        self.waits += operation.__name__.startswith(("_local_scalar_dense", "item", "is_nonzero", "nonzero"))
        self.largest = max(self.largest, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_memory_grows_as_the_edges_do_and_annealing_never_waits_for_the_device(plant, solver):
    problem = plant(60, jitter=0.5, noise=10)
    with Watch() as short:
        pam(problem.source, problem.target, solver=solver, iterations=2)
    with Watch() as long:
        assert len(pam(problem.source, problem.target, solver=solver, iterations=9, trace=True).history) >= 9
    assert short.largest == problem.source.edges.numel()
    assert 0 < short.waits == long.waits


@pytest.mark.parametrize(
    ("options", "words"),
    [({"alpha": 1.5}, "between 0 and 1"), ({"solver": "quick"}, "paper, fast"), ({"iterations": 0}, "at least one")],
)
def test_a_bad_setting_is_named(plant, options, words):
    problem = plant(3)
    with pytest.raises(UserError, match=words):
        pam(problem.source, problem.target, **options)


def test_graphs_that_cannot_be_compared_are_refused(plant):
    with pytest.raises(UserError, match="edge features"):
        pam(plant(3).source, plant(3, space=3).target)
    with pytest.raises(UserError, match="batch dimensions"):
        pam(plant(3, batch=(2,)).source, plant(3, batch=(3,)).target)


@pytest.mark.cuda
@pytest.mark.parametrize("solver", ["fast", "paper"])
def test_a_gpu_agrees_with_the_cpu(plant, solver, monkeypatch):
    problems = [plant(n, k, noise=3, jitter=0.2, seed=n) for n, k in ((8, 8), (5, 14), (14, 9), (1, 3))]
    sources, targets = Graph.stack([p.source for p in problems]), Graph.stack([p.target for p in problems])
    found = {}
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("VISIPAM_DEVICE", device)
        result = pam(sources, targets, solver=solver)
        found[device] = np.asarray(result.mapping), np.asarray(result.energy)
    for on_gpu, on_cpu in zip(found["cuda"], found["cpu"], strict=True):
        assert_allclose(on_gpu, on_cpu, atol=2e-3)


@given(st.integers(1, 700), st.integers(0, 99))
def test_the_quick_argmax_is_torchs(count, seed):
    values = torch.randn(3, 40, count, generator=torch.Generator().manual_seed(seed))
    values[0, :, -1] = 9
    assert torch.equal(fast.argmax(values), values.argmax(-1))

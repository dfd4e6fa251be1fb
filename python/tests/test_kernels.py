from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import hastings
from hastings import InputError, Kernel, is_invariant, is_reversible

# Reversible for the weights (1, 2, 2).
DYADIC = np.array([[0.5, 0.5, 0], [0.25, 0.25, 0.5], [0, 0.5, 0.5]])
WEATHER = [["2/3", "1/3"], ["1/4", "3/4"]]


def get_result(verdict):
    return verdict.outcome, verdict.evidence


def make_metropolis_matrix(seed, dtype=np.float64):
    """Return a Metropolis matrix and its target, computed in floating point as a user would."""
    rng = np.random.default_rng(seed)
    state_count = rng.integers(2, 7)
    log_target = rng.normal(size=state_count).astype(dtype)
    matrix = np.minimum(1, np.exp(log_target - log_target[:, None])) / dtype(state_count - 1)
    np.fill_diagonal(matrix, 0)
    np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
    return matrix, np.exp(log_target) / np.exp(log_target).sum()


@pytest.mark.parametrize(
    "matrix",
    [
        DYADIC.tolist(),
        DYADIC.astype(np.float32),
        DYADIC.astype(">f8"),
        np.asfortranarray(DYADIC),
        np.kron(DYADIC, np.ones((2, 2)))[::2, ::2],
        np.vectorize(Fraction)(DYADIC),
        scipy.sparse.csr_matrix(DYADIC),
        *(scipy.sparse.csr_array(DYADIC).asformat(name) for name in ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")),
    ],
)
def test_every_format_gives_the_same_kernel(matrix):
    kernel = Kernel(matrix)
    np.testing.assert_array_equal(kernel.to_array(), DYADIC)
    np.testing.assert_array_equal(kernel.to_sparse().toarray(), DYADIC)
    assert get_result(is_reversible(matrix, np.array([1, 2, 2], dtype=np.uint64))) == ("holds", "exact")


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_non_canonical_csr_is_summed_and_not_modified(index_type):
    data, indices = [0.75, 0.5, -0.25, 0.0, 1.0], [1, 0, 1, 1, 0]
    matrix = scipy.sparse.csr_array((data, np.array(indices, index_type), np.array([0, 3, 5], index_type)))
    assert Kernel(matrix).to_array().tolist() == [[0.5, 0.5], [1, 0]]
    assert (matrix.data.tolist(), matrix.indices.tolist()) == (data, indices)


def test_cycle_is_invariant_but_not_reversible():
    cycle = np.roll(np.eye(3, dtype=np.int8), 1, axis=1)
    assert get_result(is_invariant(cycle, [1, 1, 1])) == ("holds", "exact")
    assert get_result(is_reversible(cycle, [1, 1, 1])) == ("fails", "exact")


def test_failure_has_its_values_as_data():
    verdict = is_reversible(WEATHER, [1, 1])
    assert (verdict.quantity, verdict.actual, verdict.expected) == ("flow_ratio", Fraction(4, 3), 1)
    assert (verdict.witness.state, verdict.witness.next_state) == ([0], [1])


@pytest.mark.parametrize(
    ("matrix", "tolerance"),
    [
        (np.full((3, 3), 1 / 3), 1e-12),
        ([[1 / 3, Fraction(1, 3), "1/3"]] * 3, 1e-12),
        (np.full((3, 3), 1 / 3, dtype=np.float32), 2**-20),
        (np.full((3, 3), 1 / 3, dtype=np.float32).astype(np.float64), 2**-20),
        ([[0.5, 0.25 + 1e-14, 0.25 - 1e-14], [0.25, 0.5, 0.25], [0.25, 0.25, 0.5]], 1e-12),
    ],
)
def test_rounded_fractions_hold_within_a_stated_tolerance(matrix, tolerance):
    verdict = is_reversible(matrix, [1, 1, 1])
    assert get_result(verdict) == ("holds", "tolerance")
    assert verdict.tolerance == pytest.approx(tolerance, rel=0.02, abs=0)
    assert is_reversible(matrix, [1, 1, 1], tolerance=0).outcome == "undecided"


@pytest.mark.parametrize(("dtype", "bias"), [(np.float64, 1e-10), (np.float32, 1e-4)])
@pytest.mark.parametrize("check", [is_reversible, is_invariant])
def test_float_metropolis_matrix_holds_only_for_its_target(check, dtype, bias):
    for seed in range(100):
        matrix, target = make_metropolis_matrix(seed, dtype)
        assert get_result(check(matrix, target)) == ("holds", "tolerance")
        target[0] *= 1 + bias
        assert not check(matrix, target)


@pytest.mark.parametrize("check", [is_reversible, is_invariant])
def test_large_float_kernel_holds_only_for_its_target(check):
    rng = np.random.default_rng(0)
    proposal, target = rng.random((50, 50)), np.exp(rng.normal(size=50))
    kernel = hastings.hastings_kernel(target, proposal / proposal.sum(axis=1, keepdims=True))
    assert get_result(check(kernel.to_sparse(), target)) == ("holds", "tolerance")
    assert check(kernel, target, tolerance=0).outcome == "undecided"
    target[7] *= 1 + 1e-9
    assert check(kernel, target).outcome == "fails"


def test_negative_residue_of_a_complement_is_zero():
    matrix = [[1 - 0.8 - 0.2, 0.8, 0.2], [0.8, 0.2, 0], [0.2, 0, 0.8]]
    assert get_result(is_reversible(matrix, [1, 1, 1])) == ("holds", "tolerance")


def test_rare_transitions_are_compared_relatively():
    assert is_invariant([[1 - 1e-30, 1e-30], [2e-30, 1 - 2e-30]], [1, 1]).outcome == "fails"


@pytest.mark.parametrize(
    ("rule", "parameter", "expected"),
    [("metropolis", None, "1/4"), ("barker", None, "1/6"), ("hastings", 0.5, "1/12"), ("delayed", ["2 - x"], "1/8")],
)
def test_rules_have_their_acceptance_probabilities(rule, parameter, expected):
    kernel = hastings.hastings_kernel([1, 2], [["1/2", "1/2"]] * 2, rule, parameter)
    assert kernel.to_array(exact=True)[1, 0] == Fraction(expected)
    assert get_result(is_reversible(kernel, [1, 2])) == ("holds", "exact")


def test_hastings_kernel_retains_the_rounding_of_its_target():
    target = np.exp([0.1, 0.7, -2.0])
    kernel = hastings.hastings_kernel(target, DYADIC)
    for weights in (target, target / target.sum()):
        assert get_result(is_reversible(kernel, weights)) == ("holds", "tolerance")


def test_two_state_chain_has_its_closed_forms():
    a, b = Fraction(1, 3), Fraction(1, 4)
    assert hastings.stationary_law(WEATHER, exact=True).tolist() == [b / (a + b), a / (a + b)]
    gap = hastings.spectral_gap(WEATHER)
    assert gap.lower <= a + b <= gap.upper
    assert hastings.asymptotic_variance(WEATHER, [0, 1]) == a * b * (2 - a - b) / (a + b) ** 3


def test_float_results_agree_with_numpy():
    for seed in range(20):
        matrix, target = make_metropolis_matrix(seed)
        np.testing.assert_allclose(hastings.stationary_law(matrix), target, rtol=1e-12)
        assert hastings.spectral_gap(matrix) == pytest.approx(1 - np.sort(np.linalg.eigvals(matrix).real)[-2])
    with pytest.raises(hastings.UndecidableError):
        hastings.stationary_law(matrix, exact=True)


def test_transient_states_have_no_stationary_mass():
    matrix = [[0, 1, 0], [0, 0, 1], [0, 0.5, 0.5]]
    np.testing.assert_allclose(hastings.stationary_law(matrix), [0, 1 / 3, 2 / 3])
    assert hastings.asymptotic_variance(matrix, [100, 1, 1]) == 0


def test_display_of_a_large_kernel_is_bounded():
    kernel = Kernel(scipy.sparse.eye_array(10_000))
    assert "10000 states" in repr(kernel)
    assert len(repr(kernel)) < len(kernel._repr_html_()) < 10_000


def make_corrupt_matrix():
    matrix = scipy.sparse.csc_array(DYADIC)
    matrix.indices[0] = 10**8
    return matrix


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Kernel([[0.5, np.nan], [1, 0]]), r"^Kernel: matrix\[0, 1\] must be a finite number, got nan"),
        (lambda: Kernel([[1, None], [1, 0]]), r"matrix\[0, 1\] must be a finite number, got None"),
        (lambda: Kernel([[1.1, -0.1], [1, 0]]), "must be non-negative, got -1/10"),
        (lambda: Kernel(np.ones((2, 3))), r"square matrix, got shape \(2, 3\)"),
        (lambda: Kernel([[1, 0], [1]]), "2-dimensional array"),
        (lambda: Kernel(np.ones((0, 0))), "non-empty"),
        (lambda: Kernel(np.eye(2, dtype=complex)), "got complex128"),
        (lambda: Kernel(DYADIC.T), "transpose the matrix"),
        (lambda: Kernel(scipy.sparse.coo_array((10**10, 10**10))), "too large"),
        (lambda: Kernel(make_corrupt_matrix()), "valid sparse matrix"),
        (lambda: is_reversible(DYADIC, [1, 2]), "target must have 3 entries"),
        (lambda: is_reversible(DYADIC, [0, 0, 0]), "target: its total mass must be positive"),
        (lambda: is_invariant(DYADIC, [1, 2, 2], tolerance=-1), "tolerance must be .* got -1"),
        (lambda: hastings.hastings_kernel([1, 2, 2], DYADIC, "hastings"), "rule_parameter must be the formula s"),
        (lambda: hastings.stationary_law(np.eye(2)), "one closed class, got 2"),
        (lambda: hastings.spectral_gap(np.roll(np.eye(3), 1, axis=1)), "must be reversible"),
        (lambda: hastings.spectral_gap([[1]]), "at least 2 recurrent states"),
    ],
)
def test_invalid_input_names_the_parameter(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_numpy_reads_kernel_as_its_matrix():
    matrix = [[0.25, 0.75], [0.5, 0.5]]
    assert np.asarray(hastings.Kernel(matrix)).tolist() == matrix

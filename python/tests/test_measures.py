import copy
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import hastings
from hastings import InputError, dirac, discrete, discrete_joint, lebesgue, uniform, with_density

UNIT = uniform("0 < x < 1")
LOWER_HALF = uniform("0 < x <= 1/2")
CLOSING_EXAMPLE = (hastings.on_diagonal(LOWER_HALF) + hastings.product(uniform("0 < x <= 1"), LOWER_HALF)) / 2


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (3, 3),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (Fraction(2, 7), Fraction(2, 7)),
        (Decimal("0.1234567890123456789"), Fraction(1234567890123456789, 10**19)),
        (" 1/3 ", Fraction(1, 3)),
        (0.123456789, Fraction(123456789, 10**9)),
        (1e-20, Fraction(1, 10**20)),
        (1 / 3, Fraction(1, 3)),
        (1 - 0.7, Fraction(3, 10)),
        (np.float32(0.1), Fraction(1, 10)),
    ],
)
def test_numbers_are_read_as_intended(value, expected):
    mass = discrete({0: value}).total_mass
    assert type(mass) is Fraction
    assert mass == expected


def test_large_signed_integers_round_trip():
    number = Fraction(-(7**9000), 2**64 + 1)
    assert dirac(number).compute_integral("x") == number


def test_closing_example_has_the_parts_of_the_paper():
    assert hastings.is_candidate(CLOSING_EXAMPLE)
    marginal, staying_probability, proposal_density = hastings.candidate_parts(CLOSING_EXAMPLE)
    assert marginal == (3 * lebesgue("0 < x <= 1/2") + lebesgue("1/2 < x <= 1")) / 2
    assert hastings.second_marginal(CLOSING_EXAMPLE) == LOWER_HALF
    assert staying_probability(0.25) == Fraction(2, 3)
    assert proposal_density("3/4", "1/4") == Fraction(4, 3)
    assert hastings.split_diagonal(CLOSING_EXAMPLE).diagonal == hastings.on_diagonal(LOWER_HALF) / 2


def test_transposed_closing_example_has_a_reference_but_is_no_candidate():
    joint = hastings.transpose(CLOSING_EXAMPLE)
    verdict = hastings.is_candidate(joint)
    assert (verdict.outcome, verdict.evidence, bool(verdict)) == ("fails", "exact", False)
    assert verdict.witness.state[0] <= Fraction(1, 2) < verdict.witness.next_state[0]
    assert hastings.reference_exists(joint)
    reference = hastings.find_reference(joint)
    off_diagonal = hastings.split_diagonal(joint).off_diagonal
    assert hastings.is_absolutely_continuous(off_diagonal, hastings.product(reference, reference))


def test_primed_condition_gives_a_joint_measure():
    reflection = uniform("0 < x < 1, x' = 1 - x")
    assert isinstance(np.float64(0.5) * reflection.restrict("x < 1/2"), hastings.JointMeasure)
    assert hastings.is_symmetric(reflection)
    assert hastings.find_reference(reflection) is None


def test_decomposition_separates_the_atom():
    slab = with_density("0 < x < 1", "2*x")
    measure = sum([slab, dirac(0)])
    density, continuous, singular = hastings.decompose(measure, UNIT)
    assert (density(0.25), continuous, singular) == (Fraction(1, 2), slab, dirac(0))
    assert measure.normalised().mass("x < 1/2") == Fraction(5, 8)
    assert hastings.radon_nikodym(slab, measure)(0) == 0
    assert hastings.total_variation(slab, UNIT) == Fraction(1, 4)


def test_points_may_have_labels_and_several_coordinates():
    coordinates = ["sky in {rain, sun}", "y"]
    joint = discrete_joint({(("rain", 0.5), ("sun", 2)): "1/3"}, coordinates=coordinates)
    assert hastings.second_marginal(joint) == dirac(("sun", 2), coordinates=coordinates) / 3
    assert hastings.first_marginal(discrete_joint(np.array([[1, 2], [3, 4]]))) == discrete([3, 7])


def test_number_denotes_a_label_and_not_its_index():
    coordinates = "s in {1, 2, 5}"
    assert dirac(1, coordinates=coordinates).mass("s = 1") == 1
    assert discrete({2: 3, 5: 4}, coordinates=coordinates) == discrete([0, 3, 4], coordinates=coordinates)


def test_pandas_labels_are_the_points():
    assert discrete(pd.Series([7, 7, 5]).value_counts()) == discrete({5: 1, 7: 2})
    assert discrete_joint(pd.DataFrame([[1, 2]], index=[3], columns=[5, 4])) == discrete_joint({(3, 5): 1, (3, 4): 2})


def test_float_denotes_the_same_point_in_an_atom_and_its_density():
    atom = dirac(0.1 + 0.2)
    assert hastings.radon_nikodym(2 * atom, atom)(0.1 + 0.2) == 2
    assert float(hastings.radon_nikodym(with_density("x > 0", "x"), lebesgue())(math.pi)) == math.pi


def test_measures_with_different_coordinates_are_unequal():
    assert UNIT not in [CLOSING_EXAMPLE, uniform("0 < y < 1", coordinates="y")]


def test_inexact_masses_are_floats_with_bounds():
    mass = with_density("0 < x < 1", "1/(1 + x)").total_mass
    assert isinstance(mass, hastings.Approximation)
    assert mass == pytest.approx(math.log(2))
    assert mass.lower <= Fraction(Decimal(2).ln()) <= mass.upper
    assert lebesgue().total_mass == math.inf


def test_irrational_marginal_is_undecidable():
    with pytest.raises(hastings.UndecidableError):
        hastings.first_marginal(with_density("1 < x < 2, 0 < x' < 1", "1/(x + x')"))


def test_html_is_escaped_and_bounded():
    measure = discrete({"<b>&": 1}, coordinates="s in {<b>&, other}")
    for value in (measure, hastings.radon_nikodym(measure, measure)):
        assert "<b>" not in value._repr_html_()
        assert "&lt;b&gt;&amp;" in value._repr_html_()
    assert "<b>" not in hastings.is_absolutely_continuous(measure, 0 * measure)._repr_html_()
    assert len(discrete([10**1000] * 500)._repr_html_()) < 20_000


def test_copies_are_equal():
    assert copy.copy(UNIT) == copy.deepcopy(UNIT) == UNIT


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: discrete({0: math.pi}), r"masses\[0\] must be .* not rounded, got 3.14159"),
        (lambda: discrete([1, -2]), r"masses\[1\] must be non-negative, got -2"),
        (lambda: discrete_joint([[1, "1/0"], [1, 1]]), r"masses\[0, 1\]: division by zero"),
        (lambda: dirac("1e999999999999"), "point: too large"),
        (lambda: dirac(10**200_000), "limit is 100000 digits"),
        (lambda: dirac(math.nan), "point must be a finite number, got nan"),
        (lambda: dirac((1, 2)), r"point must be a value for each of \(x\), got \(1, 2\)"),
        (lambda: uniform((0, 1)), r"condition must be a str, got \(0, 1\)"),
        (lambda: uniform("\ud800"), "^uniform: expected"),
        (lambda: uniform(coordinates=[]), "coordinates: a space must have"),
        (lambda: -1 * UNIT, "^the scale of a measure must be non-negative, got -1"),
        (lambda: discrete([1, 2], coordinates=["x", "y"]), "a mapping if there are several coordinates"),
        (lambda: UNIT / 0, "divisor of a measure must be positive, got 0"),
        (lambda: UNIT + 1, "must be a Measure, got 1"),
        (lambda: UNIT + CLOSING_EXAMPLE, "different spaces"),
        (lambda: hastings.is_candidate(UNIT), "^is_candidate: joint must be a JointMeasure"),
        (lambda: hastings.radon_nikodym(dirac(0), UNIT), "^radon_nikodym: measure must be absolutely continuous"),
    ],
)
def test_invalid_input_names_the_parameter(call, message):
    assert issubclass(InputError, ValueError)
    with pytest.raises(InputError, match=message):
        call()

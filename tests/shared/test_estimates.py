"""A change to a kernel that costs time, or saves it, must show in its table. See estimates.py."""

import pytest

from estimates import CASES, estimate, table, workloads
from support.builds import DATA

MARGIN = 0.02
MARKS = {"quick": [], "slow": [pytest.mark.slow], "exhaustive": [pytest.mark.exhaustive]}
ROWS = [
    pytest.param(operator, name, row.microseconds, id=f"{operator}-{name}", marks=MARKS[row.run])
    for operator in CASES
    for name, row in table(operator).items()
]


def cure(operator):
    return f"if that is meant, run `python tests/estimates.py {operator}`"


@pytest.mark.parametrize(("operator", "name", "microseconds"), ROWS)
def test_estimate(operator, name, microseconds):
    real = name not in workloads(operator, False)
    if real and not DATA.exists():
        pytest.skip(f"{DATA} is absent")
    assert estimate(workloads(operator, real)[name]) == pytest.approx(microseconds, rel=MARGIN), cure(operator)


@pytest.mark.parametrize("operator", CASES)
def test_every_row_has_an_entry(operator):
    assert workloads(operator, False).keys() <= table(operator).keys(), cure(operator)


@pytest.mark.slow
@pytest.mark.skipif(not DATA.exists(), reason=f"{DATA} is absent")
@pytest.mark.parametrize("operator", CASES)
def test_with_real_data_the_rows_are_the_entries(operator):
    assert workloads(operator, True).keys() == table(operator).keys(), cure(operator)

"""Formulas: their design matrices against hand calculations, and what they refuse."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

from mtm import InputError
from mtm.analysis.formula_design import FormulaDesign
from mtm.analysis.formula_parsing import parse_formula

TABLE = pd.DataFrame(
    {
        "party": ["D", "R", "R", "I"] * 10,
        "x": np.linspace(1, 5, 40),
        "my age": np.arange(40) % 7 + 20,
        "pid.rep": np.arange(40) % 3 / 2,
        "date": pd.date_range("2020-12-12", periods=40, tz="Asia/Tokyo"),
    }
)


def build_design(formula, table=TABLE):
    return FormulaDesign(parse_formula(formula), table)


def build_columns(formula, table=TABLE):
    design = build_design(formula, table)
    return pd.DataFrame(design.matrix.toarray(), columns=design.coefficient_names)


@pytest.mark.parametrize(
    ("formula", "name", "expected"),
    [
        ("~ party * x", "party[T.R]:x", (TABLE.party == "R") * TABLE.x),
        ("0 + party", "party[D]", TABLE.party == "D"),
        ("C(party, 'R')", "C(party, 'R')[T.D]", TABLE.party == "D"),
        ("`my age` + pid.rep", "my age", TABLE["my age"]),
        ("I(`my age` * pid.rep)", "I(`my age` * pid.rep)", TABLE["my age"] * TABLE["pid.rep"]),
        ("np.log(x)", "np.log(x)", np.log(TABLE.x)),
        ("scale(x)", "scale(x)", (TABLE.x - 3) / TABLE.x.std()),
        ("I(party == 'I')", "I(party == 'I')[T.True]", TABLE.party == "I"),
        ("I(date >= '2021-01-01')", "I(date >= '2021-01-01')[T.True]", TABLE.index >= 20),
        ("I((x > 2) & (x < 3))", "I((x > 2) & (x < 3))[T.True]", TABLE.x.between(2, 3)),
        ("C(floor(date))", "C(floor(date))[T.2021.0]", TABLE.index >= 20),
    ],
)
def test_column_matches_hand_calculation(formula, name, expected):
    assert build_columns(formula)[name].to_numpy() == pytest.approx(np.asarray(expected, float))


def test_spline_matches_scipy():
    expected = BSpline.design_matrix(TABLE.x, [1] * 4 + [3] + [5] * 4, 3).toarray()[:, 1:]
    for formula in ("bs(x, df=4)", "bs(x, knots=[3])", "s(x, 4)"):
        assert build_columns(formula).to_numpy()[:, 1:] == pytest.approx(expected)


def test_other_columns_are_averaged_with_the_original_transforms():
    design = build_design("party * cr(x, df=3) + poly(x, 2):pid.rep + I(x * pid.rep) + center(x)")
    table = pd.concat([TABLE.assign(x=TABLE.x[row]) for row in (0, 17)], ignore_index=True)
    # A row with the same x, party and pid.rep is the design's own.
    averages = design.average_rows(TABLE.loc[[17], ["x", "party", "pid.rep"]])
    assert averages[0] == pytest.approx(design.matrix[[17]].toarray()[0])
    rows = design.average_rows(table[["x", "party", "pid.rep"]])
    averages = design.average_rows(TABLE.loc[[0, 17], ["x"]])
    assert averages == pytest.approx(rows.reshape(2, 40, -1).mean(axis=1))


def test_labels_and_column_names_stay_text():
    labels = ["__class__", "f0[T.1]", "a:b", "{x}", "exit()"]
    table = pd.DataFrame({"log": labels * 2, "exit()": range(1, 11), "in": range(10)})
    columns = build_columns("0 + log + log(`exit()`+`in`)", table)
    assert list(columns) == [*(f"log[{label}]" for label in sorted(labels)), "log(`exit()` + `in`)"]
    assert columns["log[__class__]"].tolist() == [1, 0, 0, 0, 0] * 2


@pytest.mark.parametrize(
    "formula",
    [
        "open({path!r}, 'w')",
        "x + I(open({path!r}, 'w'))",
        "bs(x, df=open({path!r}, 'w'))",
        "x.to_csv({path!r})",
        "np.savetxt({path!r}, x)",
        "{{open({path!r}, 'w')}}",
        "scale(open({path!r}, 'w')) ~ x",
        "I([open({path!r}, 'w') for _ in x])",
    ],
)
def test_formula_runs_no_code(formula, tmp_path):
    with pytest.raises(InputError):
        build_design(formula.format(path=(tmp_path / "file").as_posix()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (None, "formula must be text"),
        ("x ~ party", "no left-hand side"),
        ("x + x**2", "as in I(x**2)"),
        ("my age", "backticks"),
        ("bs(x, df=", "Cannot parse"),
        ("ns(x, 3)", "calls 'ns', which is not one of its functions: 'bs'"),
        ("I(x[0])", "only columns, constants"),
        ("bs(party)", "'party' holds labels"),
        ("bs(x, df=10**9)", "df must be an integer"),
        ("bs(pid.rep, df=3)", "3 columns need more than the 3 distinct values"),
        ("bs(x, dof=4)", "unexpected keyword argument 'dof'"),
        ("bs(x, knots=[9])", "knots must be inside"),
        ("log(pid.rep)", "not a finite number for pid.rep=0"),
        ("I(x * 9**9**9)", "not a finite number"),
        ("I(x > 9)", "at least 2 labels"),
        ("C(party, 'G')", "='G'. There are: 'D', 'I', 'R'"),
        ("I(party == 'G')", "party='G'"),
        ("C(x) * C(date)", "the limit is 1,000"),
    ],
)
def test_bad_formula_is_explained(formula, message):
    with pytest.raises(InputError) as error:
        build_design(formula)
    assert message in str(error.value)

"""Column names pass through Hydra's and OmegaConf's grammars unchanged."""

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from mtm.harness.arguments import convert_arguments
from mtm.harness.targets import escape_interpolations, resolve_config, unescape_interpolations

NAMES = [
    *("${e://Field/party}", "${oc.env:HOME}", "${", "\\${a}", "a\\\\${b}\\", "???", "a=b", "007"),
    *("1e3", "true", "Größe 年", "Q1 [a, b]", "[a] or [b]", "Income (USD, 2020)", "voter's view"),
    *('"Why" or "how"', "'tis", '5" disk', "~a", "a\nb", ":)"),
]


def parse_setting(key, value):
    override = convert_arguments(["experiment=own", "output_dir=out", f"{key}={value}"], None)[-1]
    parsed = OverridesParser.create().parse_override(override).value()
    return resolve_config(OmegaConf.create({"value": parsed}))["value"]


@pytest.mark.parametrize("name", NAMES)
def test_name_is_read_as_typed(name):
    assert parse_setting("data.text", name) == name
    assert parse_setting("data.environment", name) == [name]
    assert parse_setting("data.controls", f"age,{name}") == ["age", name]
    assert unescape_interpolations(escape_interpolations([name])) == [name]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("[a, b]", ["a", "b"]),
        ("[]", []),
        ("[a [1],b [2]]", ["a [1]", "b [2]"]),
        ("[a],[b]", ["[a]", "[b]"]),
        ("{0: a, 1: b}", ["0: a", "1: b"]),
        ("'[a]'", ["[a]"]),
        ("""'a, b', "c, ""d""\"""", ["a, b", 'c, "d"']),
    ],
)
def test_list_is_split_at_unquoted_commas(value, expected):
    assert parse_setting("data.controls", value) == expected

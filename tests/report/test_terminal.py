"""The last screen."""

import pandas as pd

from mtm.report.results import Summary, Table
from mtm.report.terminal import print_summary


def print_table(capsys, text):
    table = Table("Scores", "source=own.", "A note.", text, text, n_label_columns=1)
    print_summary(Summary({"scores": table}, {"Verdicts": ["The first.", "The last."]}))
    return capsys.readouterr().out


def test_large_table_is_cut_to_one_screen_with_whole_values(capsys):
    values = {f"outlet {index}": "1,234 ± 56" for index in range(50)}
    output = print_table(capsys, pd.DataFrame({"model": ["long name " * 20] * 100} | values))
    lines = output.splitlines()
    assert 35 < len(lines) <= 40
    assert max(map(len, lines)) <= 120
    assert lines[4].count("1,234 ± 56") == lines[2].count("outlet") > 5
    assert "The whole table is in tables/scores.md." in output
    assert output.endswith("The last.\n\n")


def test_labels_are_neither_markup_nor_escape_sequences(capsys):
    output = print_table(capsys, pd.DataFrame({"model": ["[bold]a"], "\x1b[2J[/b]": ["1"]}))
    assert "[bold]a" in output
    assert "[2J[/b]" in output
    assert "\x1b" not in output
    assert "whole table" not in output

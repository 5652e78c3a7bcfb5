"""Tables as LaTeX."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from mtm.report.latex import escape_latex, render_latex
from mtm.report.results import Table

TEXTS = [
    '[x] *y \\input{a} $a_b$ & 5% #1 ~^ <|> "a ?` ^^M \\end{table}',
    "граница 移民 😀 مرحبا ą « þ e\u0301",
    "\0\x7f\f\n\n\u200b\u2028",
    "word, " * 500,
]


def build_table(text, title="Title"):
    return Table(title, "", TEXTS[1], text, text, n_label_columns=2)


def test_text_forms_no_ligature_and_has_no_control_character():
    assert escape_latex("--x\0?`–e\u0301") == r"-{}-x ?\textasciigrave{}--é"


def test_long_table_continues_under_one_number_with_every_row():
    latex = render_latex(build_table(pd.DataFrame({"row": range(100), "words": "word, " * 20})))
    assert re.findall(r"^(\d+) &", latex, re.MULTILINE) == list(map(str, range(100)))
    assert latex.count(r"\begin{table}") == latex.count(r"\addtocounter{table}{-1}") + 1 > 3
    assert re.search(r"\{tabular\}\{lp\{0\.\d+\\linewidth\}\}", latex)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="requires pdflatex")
def test_any_text_compiles(tmp_path):
    hostile = pd.DataFrame({"имя ]": TEXTS, "n": ["−1.5", "± 2", "–", "-3"], "last": TEXTS})
    tables = [
        build_table(hostile, title=f"] {TEXTS[0]} {TEXTS[1]}"),
        build_table(hostile[:0]),
        build_table(pd.DataFrame({"row": range(2500)})),
    ]
    body = "".join(map(render_latex, tables)) + r"\clearpage\listoftables\end{document}"
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + body, "utf-8")
    for _ in range(2):  # the second pass typesets the list of tables
        command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert not result.returncode, result.stdout[-2000:]
    assert b"needs another font encoding" in result.stdout.replace(b"\n", b"")

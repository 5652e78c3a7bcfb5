"""Which code and which libraries a cell's results depend on."""

import json
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import mtm
from mtm.harness.cell import Cell
from mtm.harness.provenance import compute_code_provenance

ROOT = Path(__file__).parents[2]
STUDY_CELL = {
    "data": {"_target_": "mtm.study.data.load_study"},
    "model": {"_target_": "mtm.FastMTM"},
    "evaluators": {
        "quality": {"_target_": "mtm.study.quality.evaluate_quality"},
        "findings": {"_target_": "mtm.study.findings.compute_findings"},
    },
}
# It imports the copy of the checkout once, and reads the sources again after each edit.
EDIT_AND_COMPARE = """
import json, sys
from pathlib import Path
from mtm import source_digest
from mtm.harness import provenance
from mtm.harness.cell import Cell

cell = Cell("own", "own", "model", 0, candidates={}, input_keys=[], **json.loads(sys.argv[1]))
before = provenance.compute_code_provenance(cell)
for pattern, line in json.loads(sys.argv[2]):
    files = list(Path().glob(pattern))
    assert files, pattern
    for file in files:
        file.write_text(file.read_text("utf-8") + f"\\n{line}\\n", "utf-8")
    source_digest.read_source.cache_clear()
    provenance._compute_target_provenance.cache_clear()
    before, previous = provenance.compute_code_provenance(cell), before
    print(before != previous)
"""


def build_cell(**fields):
    return Cell("own", "own", "model", 0, candidates={}, input_keys=[], **STUDY_CELL | fields)


def test_only_edits_to_used_code_make_cell_stale(tmp_path):
    for name in ("mtm", "baselines", "conf", "data_prep"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.nb?"))
    is_stale_after = {
        ("mtm/corpus/*.py", "# a comment"): False,
        ("baselines/*.py", "EDITED = 1"): False,
        ("data_prep/*.py", "EDITED = 1"): False,
        ("mtm/report/*.py", "EDITED = 1"): False,
        ("mtm/replication/*.py", "EDITED = 1"): False,
        ("mtm/study/page.py", "EDITED = 1"): False,
        ("mtm/study/output.py", "EDITED = 1"): False,
        ("mtm/models/mtm.py", "EDITED = 1"): False,
        ("mtm/harness/sweep.py", "EDITED = 1"): False,
        ("mtm/__init__.py", "EDITED = 1"): False,
        ("mtm/corpus/tokenizer.py", "EDITED = 1"): True,
        ("mtm/inference/kernels/simd.py", "EDITED = 1"): True,
        ("mtm/analysis/wording.py", "EDITED = 1"): True,
        ("mtm/serialization/archive.py", "EDITED = 1"): True,
        ("mtm/harness/fitting.py", "EDITED = 1"): True,
    }
    arguments = [json.dumps(STUDY_CELL), json.dumps(list(is_stale_after))]
    output = subprocess.check_output(
        [sys.executable, "-c", EDIT_AND_COMPARE, *arguments], cwd=tmp_path, text=True
    )
    actual = [line == "True" for line in output.split()]
    assert dict(zip(is_stale_after, actual, strict=True)) == is_stale_after


def test_versions_are_those_of_imported_libraries():
    versions = compute_code_provenance(build_cell())["versions"]
    assert {"numba", "numpy", "scikit-learn", "regex"} < versions.keys()
    assert versions.keys().isdisjoint({"gensim", "matplotlib", "wandb", "pyro-ppl"})
    assert all(metadata.version(name) == versions[name] for name in versions.keys() - {"python"})


def test_user_model_adds_its_imports_and_libraries(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "user_package").mkdir()
    (tmp_path / "user_package/__init__.py").write_text("from .model import Model")
    (tmp_path / "user_package/model.py").write_text(
        "import user_helper\nclass Model:\n    libraries = ['rich', 'not-installed']"
    )
    (tmp_path / "user_helper.py").write_text("def read():\n    import yaml")
    cell = build_cell(model={"_target_": "user_package.Model"})
    versions = compute_code_provenance(cell)["versions"]
    assert versions.keys() >= {"rich", "pyyaml"}
    assert "not-installed" not in versions


def test_loaded_model_depends_on_code_of_its_class(tmp_path, planted):
    from mtm.baselines.linear import NaiveBayes

    models = [NaiveBayes().fit(planted.counts, planted.environment)]
    models.append(mtm.FastMTM(2, epochs=1).fit(planted.counts[:50]))
    digests = set()
    for index, model in enumerate(models):
        model.save(tmp_path / f"{index}.mtm")
        settings = {"_target_": "mtm.load", "path": str(tmp_path / f"{index}.mtm")}
        cell = build_cell(model=settings, model_file_key="path")
        digests.add(compute_code_provenance(cell)["code_digest"])
    assert len(digests) == 2


def test_study_of_other_library_version_is_not_refitted(
    run_in_process, study_arguments, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert not run_in_process(*study_arguments)
    files = [Path("out/run.json"), *Path("out/cells").glob("*/provenance.json")]
    for file in files:
        file.write_text(re.sub(r'"numpy": "[^"]*"', '"numpy": "1.0"', file.read_text()))
    before = {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}
    assert "other versions" in run_in_process(*study_arguments)
    assert {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(
    "name", ['"own"', "experiment=own", "mtm.load", "topic_names", "mtm.study"]
)
def test_harness_names_no_experiment_or_model(name):
    files = {*ROOT.glob("mtm/harness/**/*.py"), ROOT / "mtm/cli.py"}
    files.remove(ROOT / "mtm/harness/migrations.py")  # it maps the paths in old files
    assert [file.name for file in files if name in file.read_text("utf-8")] == []

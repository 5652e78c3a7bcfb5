"""Which edits change a module's digest, and which imports are followed."""

import importlib
import uuid

import pytest

from mtm.source_digest import collect_sources, combine_digests, read_source

ORIGINAL = 'def scale(x):\n    """Double x."""\n    return 2 * x  # exact\n'


def compute_digest(module):
    return combine_digests(collect_sources([module]).values())


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Return a function that writes a module under a new name, and returns the name."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(source):
        name = f"module_{uuid.uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return name

    return write


@pytest.mark.parametrize(
    ("edited", "is_same"),
    [
        ('"""New."""\n\n\n# New.\ndef scale(x):\n    """Other."""\n    return (2\n  * x)\n', True),
        ("def scale(x):\n    return 2 * x\n", True),
        (ORIGINAL.replace("2 *", "3 *"), False),
        (ORIGINAL.replace("2 *", "2.0 *"), False),
        (ORIGINAL.replace("2 *", "'2' *"), False),
        (ORIGINAL.replace("2 *", "2 +"), False),
        (ORIGINAL + "assert scale(1)\n", False),
    ],
)
def test_digest_changes_only_with_code(write_module, edited, is_same):
    first, second = (compute_digest(write_module(each)) for each in (ORIGINAL, edited))
    assert (first == second) is is_same


@pytest.mark.parametrize(
    "source",
    [
        "from mtm import FastMTM",
        "import mtm\nmodel = mtm.FastMTM()",
        "import mtm as library\nmodel = library.FastMTM()",
        "import mtm.errors\nmodel = mtm.FastMTM()",
        "def build():\n    from mtm.models import fast_mtm",
    ],
)
def test_only_the_lazy_names_that_are_used_are_followed(write_module, source):
    sources = collect_sources([write_module(source)])
    assert {"mtm.models.fast_mtm", "mtm.corpus.tokenizer"} <= sources.keys()
    assert "mtm.report.charts" not in sources


def test_imports_for_type_checking_are_not_followed(write_module):
    name = write_module("import typing\nif typing.TYPE_CHECKING:\n    from mtm import FastMTM")
    assert list(collect_sources([name])) == [name]


def test_cached_summary_is_not_used_after_an_edit(write_module, tmp_path):
    name = write_module(ORIGINAL)
    original_digest = compute_digest(name)
    (tmp_path / f"{name}.py").write_text(ORIGINAL.replace("2 *", "3 *"))
    read_source.cache_clear()
    assert compute_digest(name) != original_digest

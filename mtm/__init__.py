"""Multi-environment topic models: shared topics, and each group's own wording of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mtm.checkout import install_checkout_finder

if TYPE_CHECKING:
    from mtm.analysis.alignment import align, stability
    from mtm.corpus import Corpus, split
    from mtm.errors import InputError
    from mtm.evaluation.topic_count import select_topic_count
    from mtm.intrusion.export import write_intrusion_tasks
    from mtm.intrusion.scoring import score_intrusion_tasks
    from mtm.models.fast_mtm import FastMTM
    from mtm.models.geo_sage import GeoSAGE
    from mtm.models.mtm import MTM
    from mtm.models.regression import estimate_effect, estimate_prevalence
    from mtm.models.sage_classifier import SAGEClassifier
    from mtm.models.sage_topics import SAGETopicModel
    from mtm.report import charts
    from mtm.serialization.archive import load
    from mtm.study.api import write_report

__all__ = [
    "MTM",
    "Corpus",
    "FastMTM",
    "GeoSAGE",
    "InputError",
    "SAGEClassifier",
    "SAGETopicModel",
    "align",
    "charts",
    "estimate_effect",
    "estimate_prevalence",
    "load",
    "score_intrusion_tasks",
    "select_topic_count",
    "split",
    "stability",
    "write_intrusion_tasks",
    "write_report",
]

# The module of each public name. Names are imported on first use, so that `import mtm` loads
# neither torch nor scikit-learn.
LAZY_IMPORTS = {
    "Corpus": "mtm.corpus",
    "FastMTM": "mtm.models.fast_mtm",
    "GeoSAGE": "mtm.models.geo_sage",
    "InputError": "mtm.errors",
    "MTM": "mtm.models.mtm",
    "SAGEClassifier": "mtm.models.sage_classifier",
    "SAGETopicModel": "mtm.models.sage_topics",
    "align": "mtm.analysis.alignment",
    "charts": "mtm.report.charts",
    "estimate_effect": "mtm.models.regression",
    "estimate_prevalence": "mtm.models.regression",
    "stability": "mtm.analysis.alignment",
    "load": "mtm.serialization.archive",
    "select_topic_count": "mtm.evaluation.topic_count",
    "split": "mtm.corpus",
    "write_report": "mtm.study.api",
    "write_intrusion_tasks": "mtm.intrusion.export",
    "score_intrusion_tasks": "mtm.intrusion.scoring",
}

install_checkout_finder()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("multi-environment-topic-models")
    if name not in LAZY_IMPORTS:
        raise AttributeError(f"module 'mtm' has no attribute {name!r}")
    module = import_module(LAZY_IMPORTS[name])
    return module if name == "charts" else getattr(module, name)


def __dir__() -> list[str]:
    return __all__

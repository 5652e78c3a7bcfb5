"""The classes that a file may name. Loading constructs no other, except their loaded subclasses."""

from collections.abc import Iterator
from pkgutil import resolve_name

from mtm.errors import InputError

# Files hold the keys, which never change. A class that is moved or renamed gets a new address.
CLASS_ADDRESSES = {
    "TopicModel": "mtm.models.base:TopicModel",
    "FastMTM": "mtm.models.fast_mtm:FastMTM",
    "MTM": "mtm.models.mtm:MTM",
    "SAGEClassifier": "mtm.models.sage_classifier:SAGEClassifier",
    "SAGETopicModel": "mtm.models.sage_topics:SAGETopicModel",
    "GeoSAGE": "mtm.models.geo_sage:GeoSAGE",
    "Regions": "mtm.inference.sage.regions:Regions",
    "NaiveBayes": "mtm.baselines.linear:NaiveBayes",
    "SVM": "mtm.baselines.linear:SVM",
    "UnsupervisedNaiveBayes": "mtm.baselines.clusters:UnsupervisedNaiveBayes",
    "Switching": "mtm.baselines.switching:Switching",
    "GeoMixture": "mtm.baselines.geography:GeoMixture",
    "MeanLocation": "mtm.baselines.geography:MeanLocation",
    "TextRegression": "mtm.baselines.geography:TextRegression",
    "LDA": "mtm.baselines.lda:LDA",
    "ProdLDA": "mtm.baselines.prodlda:ProdLDA",
    "Scholar": "mtm.baselines.scholar:Scholar",
    "BERTopic": "mtm.baselines.bertopic:BERTopic",
    "Prior": "mtm.inference.priors:Prior",
    "ARD": "mtm.inference.priors:ARD",
    "Horseshoe": "mtm.inference.priors:Horseshoe",
    "Normal": "mtm.inference.priors:Normal",
    "FrozenARD": "mtm.inference.frozen_priors:FrozenARD",
    "FrozenHorseshoe": "mtm.inference.frozen_priors:FrozenHorseshoe",
    "AbsentPrior": "mtm.inference.priors:AbsentPrior",
    "Environments": "mtm.models.environments:EnvironmentEncoder",
    "Tokenizer": "mtm.corpus.tokenizer:Tokenizer",
    "Vocabulary": "mtm.corpus.vocabulary:Vocabulary",
}
_NAMES = {address: name for name, address in CLASS_ADDRESSES.items()}


def get_registered_name(cls: type) -> str | None:
    """Return the name that files use for `cls`, or None if it is not registered."""
    return _NAMES.get(f"{cls.__module__}:{cls.__qualname__}")


def resolve_class(name: str) -> type:
    """Import the class that is registered as `name`."""
    if name not in CLASS_ADDRESSES:
        raise InputError(f"This release of mtm has no class {name!r}. Upgrade mtm.")
    return resolve_name(CLASS_ADDRESSES[name])


def find_user_subclass(base: type, module: str, name: str) -> type | None:
    """Return the most recently defined subclass of `base` called `name`, without importing.

    One from `module` is preferred but not required: a script's module is `__main__` only when it
    is run.
    """
    candidates = [
        cls
        for cls in _iterate_subclasses(base)
        if cls.__name__ == name and not get_registered_name(cls)
    ]
    return max(reversed(candidates), key=lambda cls: cls.__module__ == module, default=None)


def _iterate_subclasses(cls: type) -> Iterator[type]:
    subclass: type
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _iterate_subclasses(subclass)

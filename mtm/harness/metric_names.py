"""Names that W&B can sort and filter. They match [_a-zA-Z][_a-zA-Z0-9]*, and ignore case."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping


def rename_metrics[T](values: Mapping[str, T]) -> dict[str, T]:
    """Return `values` under valid and distinct names: a/b=0.5 becomes a_b_0_5.

    A name ends with a digest of its label if it would otherwise equal another, or if the label is
    not ASCII, as other runs may then have other labels with the same name.
    """
    names = {label: re.sub(r"\W|^(?=\d)", "_", label, flags=re.ASCII) for label in values}
    name_counts = Counter(name.lower() for name in names.values())
    for label, name in names.items():
        if name_counts[name.lower()] > 1 or not label.isascii():
            names[label] = f"{name}_{hashlib.sha256(label.encode()).hexdigest()[:6]}"
    return {names[label]: value for label, value in values.items()}

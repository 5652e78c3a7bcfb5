"""Converting command-line arguments to Hydra's overrides."""

import os
import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from mtm.harness.experiments import SettingTraits, load_setting_traits, read_experiment
from mtm.harness.targets import Settings, call_target, escape_interpolations

# Prefixes of the keys that affect no result.
OPERATIONAL_KEYS = ("logger", "hydra", "dry_run")
# OmegaConf reads ??? as a missing value, and has no escape for it.
LITERAL_QUESTION_MARKS = "?${oc.select:undefined_key,?}?"
BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}"
# Quotes count only if they enclose the whole entry. A comma inside brackets does not separate.
LIST_ENTRY = re.compile(
    rf"""\s*(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|((?:{BRACKETED}|[^,])*+))\s*(?:,|\Z)"""
)


def convert_arguments(arguments: list[str], config_directory: Path | None) -> list[str]:
    """Return `arguments` as Hydra should get them. `config_directory` is that of --config-dir."""
    settings = dict(map(split_override, arguments))
    experiment = read_experiment(settings.get("experiment", ""), config_directory)
    traits = load_setting_traits(experiment.get("setting_traits", {}))
    syntaxes = {key: value.syntax for key, value in traits.items()}
    if inputs := experiment.get("inputs"):
        syntaxes |= dict.fromkeys(inputs, "text") | {"output_dir": "template"}
    overrides = [_quote_argument(argument, syntaxes) for argument in arguments]
    if "output_dir" not in settings and (namer := experiment.get("name_output_dir")):
        overrides += _name_output_directory(namer, settings, traits)
    return [force_addition(override) for override in overrides]


def split_override(override: str) -> tuple[str, str]:
    """Return the key of `override` without any leading "+", and its value."""
    key, _, value = override.lstrip("+").partition("=")
    return key, value


def quote_override_value(value: str) -> str:
    """Quote `value`, so that Hydra's grammar reads it as one string."""
    return QuotedString(value, Quote.single).with_quotes()


def get_setting_key(override: str) -> str:
    """Return the key of `override` as the user types it."""
    return split_override(override)[0].replace("model_settings.", "model.", 1)


def force_addition(override: str) -> str:
    """Let `override` set a parameter that no config lists, or that only some models have."""
    override = re.sub(r"^\+{0,2}model\.", "++model_settings.", override)
    return re.sub(r"^\+{0,2}(data|objective)\.", r"++\1.", override)


def _quote_argument(argument: str, syntaxes: dict[str, str]) -> str:
    """Hydra would sweep at a comma, convert 2024 to a number, and reject accents and spaces."""
    key, value = split_override(argument)
    if argument.startswith("-") or "=" not in argument or value == "null":
        return argument
    match syntaxes.get(key):
        case "template":
            value = quote_override_value(_remove_quotes(value))
        case "text":
            value = _quote_literal(_remove_quotes(value))
        case "text_or_index" if not value.isdigit():
            value = _quote_literal(_remove_quotes(value))
        case "text_or_false" if value.lower() != "false":
            value = _quote_literal(_remove_quotes(value))
        case "list":
            value = _quote_list(value)
        case "hydra_or_list" if re.search(r"[,\[]", value):
            value = _quote_list(value)
        case _:
            value = _expand_swept_paths(value)
    return f"{argument.partition('=')[0]}={value}"


def _quote_literal(text: str) -> str:
    """Quote `text`, so that neither Hydra's grammar nor OmegaConf's changes it."""
    return quote_override_value(
        LITERAL_QUESTION_MARKS if text == "???" else escape_interpolations(text)
    )


def _quote_list(value: str) -> str:
    is_enclosed = re.fullmatch(r"\[(?![^\[]*\].*\]).*\]|\{(?![^{]*\}.*\}).*\}", value, re.DOTALL)
    entries = _split_list(value[1:-1] if is_enclosed else value)
    return f"[{','.join(map(_quote_literal, entries))}]"


def _split_list(value: str) -> list[str]:
    entries, position = [], 0
    while position < len(value) and (match := LIST_ENTRY.match(value, position)):
        double_quoted, single_quoted, bare = match.groups("")
        entries.append(
            double_quoted.replace('""', '"') + single_quoted.replace("''", "'") + bare.strip()
        )
        position = match.end()
    return entries


def _expand_swept_paths(value: str) -> str:
    """Expand a leading ~ in each swept value. Most shells leave it alone after `key=`."""

    def expand_match(match: re.Match[str]) -> str:
        path = _remove_quotes(match[0])
        expanded = os.path.expanduser(path)
        return match[0] if expanded == path else quote_override_value(expanded)

    return re.sub(r"""'[^']*'|"[^"]*"|[^,]+""", expand_match, value)


def _remove_quotes(value: str) -> str:
    """Remove the quotes around `value`, unless they belong to two quotations, as in "a" or "b"."""
    return re.sub(r"""^(['"])(?!.*\1[\s,])(.*)\1$""", r"\2", value)


def _name_output_directory(
    namer: Settings, settings: dict[str, str], traits: dict[str, SettingTraits]
) -> list[str]:
    relevant = {
        key: _remove_quotes(value)
        for key, value in settings.items()
        if not key.startswith(OPERATIONAL_KEYS) and traits.get(key, SettingTraits()).affects_cells
    }
    directory = call_target(namer, relevant)
    return [f"output_dir={_quote_literal(directory)}"] if directory else []

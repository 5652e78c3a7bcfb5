"""The settings that label a cell in results.csv."""

from hydra import compose, initialize_config_module

from mtm.harness.arguments import force_addition
from mtm.harness.planning import Planner


def test_labels_have_the_settings_that_each_cell_uses():
    planner = Planner(requires_local_device=False)
    with initialize_config_module("mtm.conf", version_base="1.3"):
        for model in ("nmtm_scale_1", "fast_mtm"):
            arguments = ["experiment=causal", f"model={model}", "model.learning_rate=0.02"]
            overrides = list(map(force_addition, arguments))
            plan = planner.add_job(overrides, compose("config", overrides), model)
    settings = [dict(list(labels.items())[5:]) for labels in plan.list_full_labels()]
    assert settings == [
        {"model.learning_rate": "0.02", "n_topics": "30", "model.prior.scale": "1"},
        {"model.learning_rate": "", "n_topics": "30"},
    ]

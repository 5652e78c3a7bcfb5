"""Stems, detected phrases and intrusion tasks in `experiment=own`."""

import numpy as np
import pandas as pd
import pytest

import mtm

SUBJECTS = {
    "farm": ["dairy cow", "dairy cows"],
    "bank": ["loan", "loans"],
    "army": ["tank", "tanks"],
}


@pytest.mark.slow
def test_study_states_its_words_and_keeps_coders_answers(run_in_process, tmp_path, capsys):
    rng, texts = np.random.default_rng(0), []
    for subject in list(SUBJECTS) * 100:
        words = [f"{subject}{number}" for number in rng.integers(30, size=12)]
        words.insert(6, rng.choice(SUBJECTS[subject], p=[0.3, 0.7]))
        texts.append(" ".join(words))
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "texts.csv", index=False)
    arguments = ["experiment=own", f"data.path={tmp_path}/texts.csv", f"output_dir={tmp_path}/out"]
    arguments.append("figure_formats=[]")
    arguments += ["data.stem=true", "data.phrases=auto", "n_topics=3", "model.n_chains=1"]
    assert not run_in_process(*arguments)
    words = mtm.load(tmp_path / "out/model.mtm").words_
    assert {word for word in words if not word[-1].isdigit()} == {"dairy_cows", "loans", "tanks"}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Snowball stem (English)" in page
    assert "We detected 1 phrase" in page
    assert "not stemmed" not in page

    file = tmp_path / "out/intrusion/tasks.xlsx"
    pd.read_excel(file, engine="openpyxl").assign(answer="A").to_excel(file, index=False)
    content = file.read_bytes()
    assert not run_in_process(*arguments, "topic_names=0: First")
    assert "not updated" not in capsys.readouterr().err
    assert not run_in_process(*arguments, "hide_topics=1")
    assert "has answers to other tasks" in capsys.readouterr().err
    assert file.read_bytes() == content
    topics = mtm.score_intrusion_tasks(file).topics
    assert topics.topic.tolist() == [0, 1, 2] * 2
    assert topics.name[0] == "First"

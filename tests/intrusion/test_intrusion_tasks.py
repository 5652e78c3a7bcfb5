"""Intrusion tasks, answered by simulated coders who see only the coders' file."""

from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mtm
from mtm.intrusion.statistics import score_answers
from mtm.intrusion.tasks import draw_word_tasks

SUBJECTS = ["farm", "bank", "army", "école", "court"]
LETTERS = list("ABCDEF")


@pytest.fixture(scope="module")
def fit():
    """Each word starts with its subject. A document has one subject, or two."""
    rng = np.random.default_rng(0)
    texts = []
    for index in range(300):
        subjects = rng.choice(SUBJECTS, 1 + index % 2, replace=False)
        words = zip(
            rng.choice(subjects, 30, p=[[1], [0.6, 0.4]][index % 2]),
            rng.integers(15, size=30),
            strict=True,
        )
        texts.append("=1+1 \x07\n" + " ".join(f"{subject}{number}" for subject, number in words))
    corpus = mtm.Corpus.from_frame(texts, environment=["left", "right", "right"] * 100)
    return mtm.FastMTM(5, n_chains=1, random_state=0).fit(corpus), corpus


@pytest.fixture(scope="module")
def exported(fit, tmp_path_factory):
    """The key's path, and the coders' table as pandas reads it."""
    file = tmp_path_factory.mktemp("tasks") / "tasks.xlsx"
    return mtm.write_intrusion_tasks(*fit, file), read_tasks(file)


def read_tasks(file):
    return pd.read_excel(file, engine="openpyxl", dtype=str, keep_default_na=False)


def get_subject(text):
    return next(subject for subject in SUBJECTS if text.startswith(subject))


def answer_perfectly(table):
    answers = []
    for _, row in table.iterrows():
        subjects = {letter: get_subject(row[letter]) for letter in LETTERS if row[letter]}
        context = row.document or " ".join(subjects.values())
        answers.append(min(subjects, key=lambda letter: context.count(subjects[letter])))
    return table.assign(answer=answers)


def answer_randomly(table, seed):
    option_counts = (table[LETTERS] != "").sum(axis=1)
    return table.assign(
        answer=np.take(LETTERS, np.random.default_rng(seed).integers(option_counts))
    )


def score_tables(directory, key, *tables):
    files = [directory / f"coder{index}.csv" for index in range(len(tables))]
    for table, file in zip(tables, files, strict=True):
        table.to_csv(file, index=False)
    return mtm.score_intrusion_tasks(files, key)


def test_coders_file_is_shuffled_text_without_answers(exported):
    key, table = exported
    assert list(table) == ["task", "question", "document", *LETTERS, "answer"]
    assert (table.answer == "").all()
    assert (table.document != "").tolist() == [False] * 10 + [True] * 15
    assert answer_perfectly(table).answer[:10].nunique() > 2
    assert not pd.read_csv(key).query("kind == 'word'").topic.is_monotonic_increasing
    workbook = openpyxl.load_workbook(key.with_name("tasks.xlsx"))
    assert workbook.sheetnames == ["Tasks", "Instructions"]
    cell = workbook["Tasks"]["C26"]
    assert (cell.value[:5], cell.data_type) == ("=1+1 ", "s")


def test_options_are_top_words_and_the_documents_own_subjects(fit, exported):
    _, table = exported
    word_tasks = answer_perfectly(table[table.document == ""])
    members = [
        row[each] for _, row in word_tasks.iterrows() for each in LETTERS if each != row.answer
    ]
    assert Counter(members) == Counter(fit[0].top_words().word)
    for _, row in table[table.document != ""].iterrows():
        is_in_document = [get_subject(text) in row.document for text in row[LETTERS] if text]
        assert is_in_document.count(False) == 1


def test_word_that_is_probable_in_both_topics_is_no_intruder():
    weights = np.full((3, 40), 0.01)
    weights[:2, :12], weights[2, 20:32] = 1, 1
    weights[1, :2] = 0.9  # so each has two top words that the other does not show
    topic_word, rng = weights / weights.sum(axis=1, keepdims=True), np.random.default_rng(0)
    assert not list(draw_word_tasks(topic_word, np.arange(40), np.arange(2), 2, rng))
    tasks = list(draw_word_tasks(topic_word, np.arange(40), np.arange(3), 3, rng))
    assert [task.topic for task in tasks] == [0, 0, 1, 1, 2, 2]
    assert all((task.texts[-1] >= 20) == (task.topic < 2) for task in tasks)


def test_perfect_coders_score_one(exported, tmp_path):
    key, table = exported
    scores = score_tables(tmp_path, key, answer_perfectly(table), answer_perfectly(table))
    assert scores.overall.kind.tolist() == ["word", "document"]
    assert (scores.overall[["precision", "high", "agreement", "kappa"]] == 1).all(axis=None)
    assert scores.overall.low[0] == pytest.approx(10 / (10 + 1.96**2), abs=1e-4)  # Wilson's
    assert scores.overall.log_odds[1] == 0
    assert scores.topics.answers.tolist() == [4] * 5 + [6] * 5


def test_random_coders_score_chance(exported, tmp_path):
    key, table = exported
    overall = score_tables(tmp_path, key, *(answer_randomly(table, s) for s in range(12))).overall
    option_counts = (table[LETTERS] != "").sum(axis=1)
    assert overall.chance.tolist() == pytest.approx([1 / 6, (1 / option_counts[10:]).mean()])
    assert overall.chance.between(overall.low, overall.high).all()
    assert overall.kappa.abs().max() < 0.1
    assert overall.log_odds[1] < -1


@pytest.mark.slow
def test_interval_allows_for_tasks_that_all_coders_find_easy_or_hard():
    rng, task_count, coder_count = np.random.default_rng(0), 40, 5
    key = pd.MultiIndex.from_product(
        [range(task_count), ["A", "B"]], names=["task", "option"]
    ).to_frame(index=False)
    key = key.assign(kind="word", topic=0, name="", is_intruder=key.option == "A", probability=1)
    answers = pd.DataFrame({"coder": "", "task": np.repeat(range(task_count), coder_count)})
    is_covered = []
    for _ in range(200):
        success_rates = rng.beta(0.7, 0.3, task_count)[answers.task]  # their mean is 0.7
        options = np.where(rng.random(len(answers)) < success_rates, "A", "B")
        overall = score_answers(key, answers.assign(option=options)).overall
        is_covered.append(overall.low[0] < 0.7 < overall.high[0])
    assert 0.92 <= np.mean(is_covered) <= 0.98


def test_scores_match_hand_calculation():
    key = pd.DataFrame(
        {"task": list("xxyy"), "option": list("ABAB"), "probability": [0.1, 0.8, 0.4, 0.1]}
    ).assign(
        kind="document", topic=[0, 0, 1, 1], name="", is_intruder=lambda k: k.probability < 0.2
    )
    answers = pd.DataFrame(
        {"coder": list("ppqqrr"), "task": list("xy") * 3, "option": [*"ABAAB", None]}
    )
    scores = score_answers(key, answers)
    overall = scores.overall.iloc[0]
    assert (overall.answers, overall.unanswered, overall.precision) == (5, 1, 0.6)
    assert (overall.agreement, overall.kappa) == (0.25, -0.5)
    assert overall.log_odds == pytest.approx(np.log(1 / 8 * 1 / 4) / 5)
    assert scores.topics.precision.tolist() == [2 / 3, 1 / 2]
    assert scores.coders.precision.tolist() == [1, 0.5, 0]


@pytest.mark.parametrize(
    "save",
    [
        lambda table, file: table.to_excel(file.with_suffix(".xlsx"), startrow=2),
        lambda table, file: table.to_csv(file, sep=";", index=False, encoding="cp1252"),
        lambda table, file: table.to_csv(file, sep="\t", index=False, encoding="utf-16"),
    ],
)
def test_returned_file_may_be_sorted_retyped_and_incomplete(exported, tmp_path, save):
    key, table = exported
    table = answer_perfectly(table)
    spellings = [" {0} ".format, "({0})".format, "{0}. {1}".format, "{1}".format]
    table["answer"] = [
        spellings[index % 4](row.answer, row[row.answer]).swapcase()
        for index, row in table.iterrows()
    ]
    table.loc[:2, "answer"] = ["", "n/a", "?"]
    table = table.drop(index=24).sort_values("B").assign(notes="hard")
    save(table.rename(columns={"answer": " Answer"}), tmp_path / "Ana.csv")
    coders = mtm.score_intrusion_tasks(tmp_path.iterdir(), key.parent).coders
    assert coders[["coder", "answers", "unanswered", "precision"]].to_numpy().tolist() == [
        ["Ana", 7, 3, 1],
        ["Ana", 14, 1, 1],
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.assign(answer=""), "nothing in its column answer"),
        (lambda table: table.assign(answer="A or B"), "25 answer.* no single option: 'A or B'"),
        (lambda table: table.assign(answer="F"), "15 answer.* no single option: 'F' for T011"),
        (lambda table: pd.concat([table, table[:1].assign(answer="B")]), "contradict each other"),
        (lambda table: table.assign(task=table.task.shift()), "not a task id"),
        (lambda table: table.assign(task=table.task.str[:-8] + "0" * 8), "not in the key"),
        (lambda table: table.drop(columns="answer"), "must have one of each of the columns"),
    ],
)
def test_invalid_answers_are_rejected(exported, tmp_path, edit, message):
    key, table = exported
    with pytest.raises(mtm.InputError, match=message):
        score_tables(tmp_path, key, edit(table.assign(answer="A")))


def test_missing_key_and_repeated_file_are_rejected(exported, tmp_path):
    key, table = exported
    with pytest.raises(mtm.InputError, match=f"{key.name} was not found"):
        score_tables(tmp_path, None, table.assign(answer="A"))
    with pytest.raises(mtm.InputError, match="each coder's file once"):
        mtm.score_intrusion_tasks([tmp_path / "coder0.csv"] * 2, key)


def test_answers_keys_and_other_files_are_never_overwritten(fit, tmp_path):
    file = tmp_path / "tasks.csv"
    keys = [mtm.write_intrusion_tasks(*fit, file, seed=seed) for seed in (1, 0)]
    assert set(tmp_path.glob("*key*")) == set(keys)
    answer_perfectly(pd.read_csv(file, dtype=str).fillna("")).to_csv(file, index=False)
    assert mtm.write_intrusion_tasks(*fit, file) == keys[1]
    with pytest.raises(mtm.InputError, match="has answers to other tasks"):
        mtm.write_intrusion_tasks(*fit, file, seed=1)
    assert (mtm.score_intrusion_tasks(file).overall.precision == 1).all()
    with pytest.raises(mtm.InputError, match="is not a blank file of tasks"):
        mtm.write_intrusion_tasks(*fit, keys[0])


def test_hidden_topic_is_neither_tested_nor_an_option(fit, tmp_path):
    model, corpus = fit
    hidden_subject = get_subject(model.top_words().query("topic == 2").word.iloc[0])
    key = mtm.write_intrusion_tasks(model.hide_topics([2]), corpus, tmp_path / "tasks.xlsx")
    assert set(pd.read_csv(key).topic) == {0, 1, 3, 4}
    assert hidden_subject not in read_tasks(tmp_path / "tasks.xlsx")[LETTERS].to_csv()
    with pytest.raises(mtm.InputError, match="two visible topics"):
        mtm.write_intrusion_tasks(model.hide_topics(range(4)), corpus, tmp_path / "none.xlsx")


def test_long_document_is_judged_by_the_part_that_is_shown(fit, tmp_path):
    corpus = mtm.Corpus.from_frame(["farm1 farm2 " * 200 + "bank1 bank2 " * 2000], min_df=1)
    with pytest.warns(UserWarning, match="No document task"):
        key = mtm.write_intrusion_tasks(fit[0], corpus, tmp_path / "tasks.xlsx", n_word_tasks=0)
    assert pd.read_csv(key).query("not is_intruder").text.map(get_subject).tolist() == ["farm"]
    assert read_tasks(tmp_path / "tasks.xlsx").document[0].endswith("2 …")


def test_command_prints_and_writes_scores(exported, tmp_path, run_in_process, capsys):
    key, table = exported
    answer_perfectly(table).to_excel(tmp_path / "ana.xlsx")
    arguments = ["score", tmp_path / "ana.xlsx", "--key", key, "--output", tmp_path / "scores.csv"]
    assert run_in_process(*arguments) is None
    assert "By topic" in capsys.readouterr().out
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores.table.value_counts().to_dict() == {"topics": 10, "overall": 2, "coders": 2}
    assert (scores.precision == 1).all()
    assert "must name a new file" in run_in_process(*arguments)

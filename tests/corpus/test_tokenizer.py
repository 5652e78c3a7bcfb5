"""Tokenization rules, stop words, phrases and custom tokenizers."""

from collections import Counter
from functools import partial

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtm import Corpus, InputError
from mtm.corpus import Tokenizer, term_counts
from mtm.corpus.languages import LANGUAGES, get_stop_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Tax &amp; spend, TAX!", ["tax", "spend", "tax"]),
        ("RT @SenSmith: read https://t.co/x1 or www.a.org #Budget", ["read", "budget"]),
        ("Write to help@senate.gov today", ["write", "today"]),
        ("We won't yield; they won", ["yield", "won"]),
        ("Café cafe\u0301 Straße", ["café", "café", "straße"]),
        ("Налоги हिन्दी", ["налоги", "हिन्दी"]),
        ("the bill of 2020, covid19", ["bill", "covid19"]),
        ("<p>A <b>live</b>ly debut<br/>novel</p><p>ends", ["lively", "debut", "novel", "ends"]),
        ('<a href="x.html" title="big > small">link</a><script>var z</script>', ["link"]),
        ("<!-- hidden --><div>R&amp;D &lt;rocks&gt; a&nbsp;lot</div>", ["r&d", "rocks", "lot"]),
        (
            "if cost <a dollar or price> cap, love <3 <laughter>",
            ["cost", "dollar", "price", "cap", "love", "laughter"],
        ),
        (
            "\u2714\ufe0fhousing govern\u00adment zero\u200bwidth \ufeffmark",
            ["housing", "government", "zero", "width", "mark"],
        ),
        ("great👍🏽news ℹ️info Windows™ note²", ["great", "news", "info", "windows", "note"]),
        ("rules&regulations time&times AT&T", ["rules", "regulations", "time", "times", "at&t"]),
        ("caf&eacute; tax &amp;amp; spend&#10;plan &amp", ["café", "tax", "spend", "plan"]),
        ("The U.K., the UK, the U.S. and us, e.g. U.S.Army", ["uk", "uk", "u.s.", "u.s.", "army"]),
        ("ended.Started col·legi İstanbul", ["ended", "started", "col·legi", "istanbul"]),
        ("1\ufe0f\u20e3housing 🇺🇸vote", ["housing", "vote"]),
        ('&lt;p class="x"&gt;Big&lt;br/&gt;&lt;em&gt;news&lt;/em&gt;', ["big", "news"]),
        ("tax\u00a0cut\u2028www.a.org\u3000jobs", ["tax", "cut", "jobs"]),
        ("猫 が 税 x 돈", ["猫", "税", "돈"]),
        ("cut \ud83d tweet", ["cut", "tweet"]),
        ("", []),
    ],
)
def test_tokenizer_extracts_words(text, words):
    assert Tokenizer().list_words([text]) == [words]


def build_vocabulary(*texts, **options):
    corpus = Corpus.from_frame(pd.DataFrame({"text": list(texts)}), min_df=1, **options)
    return list(corpus.vocabulary.words)


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("de", "Der Staat und die Arbeit", ["arbeit", "staat"]),
        ("French", "L'état qu’il aime jusqu'à la droite", ["aime", "droite", "état"]),
        ("it", "Lo stato dell'economia, quest'anno", ["anno", "economia", "stato"]),
        ("spanish", "El estado y el trabajo para todos", ["estado", "trabajo"]),
        ("ru", "Это не только жизнь", ["жизнь"]),
    ],
)
def test_language_drops_stop_words_and_keeps_content_words(language, text, words):
    assert build_vocabulary(text, language=language) == words


def test_only_listed_languages_have_stop_words():
    assert all(len(get_stop_words(code)) > 80 for code in LANGUAGES)
    with pytest.raises(InputError, match=r"'klingon'.*german \(de\)"):
        build_vocabulary("text", language="klingon")


def test_stop_words_are_replaced_or_extended():
    assert build_vocabulary("the tax bill", stop_words=None) == ["bill", "tax", "the"]
    assert build_vocabulary("the tax bill", stop_words=["Tax"]) == ["bill", "the"]
    assert build_vocabulary("the tax bill", extra_stop_words=["Tax"]) == ["bill"]
    assert build_vocabulary("the tax #bill", extra_stop_words="#Bill") == ["tax"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Bill of\nRights, a bill", ["bill_of_rights", "bill"]),
        ("Health-care reform and health care", ["health_care_reform", "health_care"]),
        ("Good health. Care less", ["good", "health", "care"]),
        ("Vitamin D or vitamin C since 9/11", ["vitamin_d", "vitamin", "9_11"]),
    ],
)
def test_phrase_counts_as_one_word(text, words):
    phrases = ["health care", "health care reform", "bill of rights", "vitamin D", "9/11"]
    assert Tokenizer(phrases=tuple(phrases)).list_words([text]) == [words]
    assert build_vocabulary(text, phrases=phrases) == sorted(words)


@pytest.mark.parametrize(
    "text", ["我们支持减税政策。", "私たちは減税を支持します", "เราสนับสนุนการลดภาษี"]
)
def test_script_without_spaces_requires_a_tokenizer(text):
    with pytest.raises(InputError, match="tokenizer="):
        build_vocabulary(text)
    with pytest.warns(UserWarning, match="25% of the texts.*tokenizer="):
        build_vocabulary(text, "tax", "jobs", "votes")


@pytest.mark.parametrize("container", [list, partial(pd.Series, dtype=object)])
def test_lone_surrogate_is_accepted_in_python_input(container):
    corpus = Corpus.from_frame(container(["cut \ud83d tweet"]), min_df=1)
    assert corpus.vocabulary.words == ("cut", "tweet")


def test_chinese_is_read_with_spaces_or_with_a_tokenizer():
    assert build_vocabulary("我们 支持 减税", language="zh") == ["减税", "支持"]
    assert build_vocabulary(
        "我们的减税政策", language="zh", tokenizer=lambda text: [text[:2], text[3:5]]
    ) == ["减税"]


def test_custom_tokenizer_keeps_tokens_except_stop_words():
    options = {"tokenizer": str.split, "phrases": ["new york"]}
    assert build_vocabulary("The #Tax 5 New York", None, **options) == ["#Tax", "5", "new_york"]
    with pytest.raises(InputError, match="must return a list of strings"):
        build_vocabulary("tax", tokenizer=str.lower)


def test_turkish_keeps_dotted_and_dotless_i_apart():
    assert build_vocabulary("İktidar iktidar IRMAK ırmak", language="tr") == ["iktidar", "ırmak"]


@pytest.mark.parametrize("option", ["stop_words", "extra_stop_words"])
def test_stop_word_of_several_tokens_is_dropped_only_as_a_whole(option):
    text = "Mr. Speaker, COVID-19 vaccines; Mr Speaker thanks U.K. speaker, covid"
    options = {option: ["Mr. Speaker", "covid-19", "UK"]}
    assert build_vocabulary(text, **options) == ["covid", "speaker", "thanks", "vaccines"]
    corpus = Corpus.from_frame(pd.DataFrame({"text": [text]}), min_df=1, **options)
    assert corpus.counts.sum() == 4


def test_phrase_does_not_span_documents():
    tokenizer = Tokenizer(phrases=("health care",))
    assert tokenizer.list_words(["health", "", "care"]) == [["health"], [], ["care"]]


SENTENCES = {
    "english": "The government said that the hospitals in the north will have more of the doctors",
    "german": "Die Regierung sagte, dass die Kliniken im Norden mehr von den Ärzten bekommen",
    "spanish": "El gobierno de la nación dijo que los hospitales del norte tendrán más médicos",
    "portuguese": "O governo disse que os hospitais do norte não vão ter mais médicos em maio",
    "french": "Le gouvernement a dit que les hôpitaux du nord auront plus de médecins pour nous",
    "italian": "Il governo ha detto che gli ospedali del nord non avranno più medici per la notte",
    "dutch": "De regering zei dat het ziekenhuis in het noorden meer van de artsen zal hebben",
    "swedish": "Regeringen sade att sjukhusen i norr inte har fler läkare och att det är ett fel",
    "russian": "Правительство сказало, что в больницах на севере не будет врачей, и это все",
    "polish": "Rząd twierdzi, że szpitale na północy nie będą już miały lekarzy, ale to się zmieni",
    "finnish": "Hallitus sanoi, että sairaaloissa ei ole lääkäreitä ja että se on myös ongelma",
    "japanese": "政府 は 北部 の 病院 に 医師 を 送る と 発表 し まし た",
    "turkish": "Bu hükümet ve bir bakan IRMAK için daha çok doktor ile gibi bir karar aldı",
}


def detect_languages(*texts):
    corpus = Corpus.from_frame(pd.DataFrame({"text": texts}), min_df=1)
    return corpus.vocabulary.tokenizer.languages, corpus.vocabulary.words


@pytest.mark.parametrize("language", SENTENCES)
def test_detected_language_gives_same_words_as_named_one(language):
    languages, words = detect_languages(SENTENCES[language])
    assert languages == (language,)
    assert list(words) == build_vocabulary(SENTENCES[language], language=language)


@pytest.mark.parametrize(("n_german", "expected"), [(1, ("english",)), (6, ("english", "german"))])
def test_second_language_is_detected_in_a_tenth_of_documents(n_german, expected):
    languages, words = detect_languages(
        *[SENTENCES["english"]] * 14, *[SENTENCES["german"]] * n_german
    )
    assert languages == expected
    assert ("die" in words) == (len(expected) == 1)


def test_keywords_that_are_stop_words_elsewhere_are_kept():
    assert detect_languages("ale beer", "war die") == (("english",), ("ale", "beer", "die", "war"))


def test_prose_in_unknown_language_gives_a_warning():
    texts = [
        f"vyriausybė šiandien pri{letter}tarė pro{letter}jektui{n} įs{letter}tatymo{n}"
        for n in range(20)
        for letter in "abcdefghij"
    ]
    with pytest.warns(UserWarning, match="pass a list as stop_words"):
        assert detect_languages(*(text + f" žodis{n}" for n, text in enumerate(texts)))[0] == (
            "english",
        )


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.text("abI t1_.,'&;<>#@-é\u00ad\n\"", max_size=20), min_size=1, max_size=6))
def test_counts_do_not_depend_on_batches_or_on_the_shortcut_for_ascii(texts):
    tokenizer = Tokenizer(frozenset())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(term_counts, "BATCH_LENGTH", 10)
        actual = term_counts.TermCounts.from_documents(texts, tokenizer)
    for text, row in zip(texts, actual.counts.toarray(), strict=True):
        # A phrase, even an absent one, sends every chunk with punctuation through the full rules.
        expected = Counter(Tokenizer(frozenset(), ("x y",)).list_words([text])[0])
        assert {word: n for word, n in zip(actual.words, row, strict=True) if n} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the <script> tag fails", ["the", "tag", "fails"]),
        ("caf<U+00E9> <U+2764><U+FE0F>love", ["café", "love"]),
    ],
)
def test_unclosed_tags_and_r_escapes_lose_no_words(text, expected):
    assert Tokenizer(frozenset()).list_words([text]) == [expected]

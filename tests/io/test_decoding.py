"""Detecting and applying a text file's encoding."""

import pytest

from mtm import InputError
from mtm.io.decoding import read_utf_8


@pytest.fixture
def decode_file(tmp_path):
    def write_and_read(content, encoding=None):
        (tmp_path / "table.csv").write_bytes(content)
        return read_utf_8(tmp_path / "table.csv", encoding).decode()

    return write_and_read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("it’s “so”", "cp1252"), ("€5", "cp1252"), ("Müller", "cp1252"), ("Налоги", "utf-8")],
)
def test_encoding_is_detected_from_one_character_at_the_end(decode_file, text, encoding):
    content = "text,party\n" + "we must cut taxes and protect the border,R\n" * 6000 + f"{text},D"
    assert decode_file(content.encode(encoding)) == content


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("«\xa0Le député a été élu à l’unanimité\xa0», déjà", "cp1252"),
        ("Posłowie głosowali w środę nad ustawą, którą rząd przyjął wcześniej", "iso-8859-2"),
        ("Posłowie głosowali w środę nad ustawą, którą rząd przyjął wcześniej", "cp1250"),
        ("Η κυβέρνηση παρουσίασε το νέο σχέδιο για την υγεία", "iso-8859-7"),
        ("Мы поддерживаем снижение налогов и защиту границы", "cp1251"),
        ("Мы поддерживаем снижение налогов и защиту границы", "koi8-r"),
        ("我们支持减税政策，没有人反对这个问题的解决办法。", "gbk"),
        ("私たちは減税を支持します。国境を守ります。", "shift-jis"),
        ("เราสนับสนุนการลดภาษีและการปกป้องชายแดนของประเทศ", "cp874"),
        ("Налоги and taxes", "utf-16"),
        ("taxes, café", "utf-16-le"),
        ("taxes, café", "utf-8-sig"),
    ],
)
def test_encoding_is_detected(decode_file, text, encoding):
    content = "text\n" + f"{text}\n" * 5
    assert decode_file(content.replace("\n", "\r\n").encode(encoding)) == content


@pytest.mark.parametrize(
    "content",
    [
        "text\ncafé\nseñor\n".encode() + b"it\x92s\n",
        "text\r\nНалоги\r\nи\r\n".encode("utf-8-sig") + b"\xff\r\n",
        "text\n减税\n政策\n减税".encode()[:-1],
        "text\nMüller\nok\n".encode() + "déjà été\n".encode("cp1252") * 50,
    ],
    ids=["invalid byte", "byte-order mark", "truncated", "concatenated encodings"],
)
def test_invalid_utf_8_is_rejected(decode_file, content):
    with pytest.raises(InputError, match=r"Line 4 of table\.csv.*encoding="):
        decode_file(content)


def test_explicit_encoding_is_used(decode_file):
    assert decode_file("café".encode("mac-roman"), "mac-roman") == "café"
    with pytest.raises(InputError, match="cannot be read as utf-8"):
        decode_file("café".encode("cp1252"), "utf-8")


@pytest.mark.parametrize("text", ["costs £5 now", "naïve plan", "café très bon", "a ~{ab~} b"])
def test_few_words_are_read_as_cp1252(decode_file, text):
    content = f"id,text\n1,{text}\n2,more nurses\n"
    assert decode_file(content.encode("cp1252")) == content

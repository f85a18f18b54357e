"""Tells text that an English model can't read."""

import re

from discovery.index.text import STOP_WORDS, UNSPACED

_SAMPLE = 600
_LETTERS = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LAST_LATIN_LETTER = "\u024f"

_FUNCTION_WORDS = frozenset(
    """aber alle auch auf aus bei beim bitte brauche das dass dem den der des die diese diesem diesen dieser dieses du
    ein eine einem einen einer eines für gibt habe hilf ich im ist kann kannst kein keine mein meine meinem meinen
    meiner mich mir mit möchte nach nicht noch oder sich sie sind soll um und uns unser unsere unseren vom von warum
    welche wenn werden wie wir wird zu zum zur
    al como con cuál cuando cómo de del desde dónde el en es esta este esto está hacer hay la las lo los mi mis más
    necesito nuestra nuestro para pero por puedes puedo que quiero qué se sin sobre su sus tengo un una unos y
    au aux avec ce ces cette dans est et faire il je le les mes mon nous pas peux pour quel quelle qui sur une veux vous
    che della delle di gli mio non questo sono uma em meu minha não preciso quero você
    een het ik mijn niet van voor jest nie się dla jak bir için ve của và không yang untuk saya dengan""".split()  # noqa: SIM905
)


def is_foreign(text: str) -> bool:
    """Whether more of the words point to another language than to English. Of a long text, the ends are read."""
    sample = text if len(text) <= _SAMPLE else f"{text[: _SAMPLE // 2]} {text[-_SAMPLE // 2 :]}"
    words = _LETTERS.findall(sample)
    english = foreign = 0.0
    for word in words:
        lower = word.lower()
        if lower in STOP_WORDS:
            english += 1 if len(word) > 1 or word == "I" else 0.5
        elif lower in _FUNCTION_WORDS:
            foreign += not word.isupper()
        elif not word.isascii():
            foreign += len(_UNSPACED.findall(word)) / 2 or (1 if max(word) > _LAST_LATIN_LETTER else 0.5)
    return foreign > english and foreign >= len(words) / 10

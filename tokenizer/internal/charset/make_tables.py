"""Write tables.txt by asking Python's tokenizers about every code point: python make_tables.py.

It needs the packages tokenizers and regex. A table is a name and a list of FIRST[-LAST][:VALUE], in hexadecimal.
"""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import regex
from tokenizers import Regex, normalizers, pre_tokenizers

ALL = "".join(chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000)

# What a pattern may name in \p{...}, apart from the categories of one letter, which are unions.
PROPERTIES = """
Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn
Alnum Alpha ASCII Blank Cntrl Graph Lower Print Space Upper Word XDigit
Emoji Emoji_Presentation Emoji_Modifier Extended_Pictographic Ideographic
Arabic Armenian Bengali Bopomofo Common Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi Han Hangul
Hebrew Hiragana Inherited Kannada Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Oriya Sinhala Syriac Tamil
Telugu Thaana Thai Tibetan
"""

Table = dict[str, int]


def members(characters: Iterable[str]) -> Table:
    return dict.fromkeys(characters, 0)


def matching(pattern: str) -> Table:
    """Return the characters that Oniguruma matches."""
    return members(normalizers.Replace(Regex(f"(?:(?!{pattern})\\O)++"), "").normalize_str(ALL))


def normal_forms(assigned: Iterable[str]) -> Table:
    """Return the characters that decompose, are reordered, or join the one before."""
    nfc, nfd, nfkd = (form().normalize_str for form in (normalizers.NFC, normalizers.NFD, normalizers.NFKD))
    found: set[str] = set()
    for c in assigned:
        between = f"\u0345{c}\u0334"  # The highest and the lowest combining class.
        if nfkd(between) != between:
            found.update(c, nfd(c)[1:] if nfc(c) == c else "")
    return members(found)


def scripts(assigned: Iterable[str]) -> Table:
    """Number the groups of characters that UnicodeScripts keeps together."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    examples: list[str] = []
    table: Table = {}
    for run, _ in split("".join(c for c in assigned if split(c))):
        known = next((i for i, c in enumerate(examples) if len(split(c + run[0])) == 1), len(examples))
        if known == len(examples):
            examples.append(run[0])
        table.update(dict.fromkeys(run, known + 1))
    return table


def tables() -> Iterator[tuple[str, Table]]:
    for name in PROPERTIES.split():
        yield name.lower().replace("_", ""), matching(rf"[\p{{{name}}}]")
    yield "posix/punct", matching("[[:punct:]]")
    yield "bare/word", matching(r"\w")

    assigned = matching(r"\P{Cn}")
    # Rust's own library may know a later Unicode than Oniguruma does.
    recent = regex.findall(r"\P{Cn}", ALL)

    def where(test: Callable[[str], object]) -> Table:
        return members(filter(test, recent))

    def pieces(splitter: pre_tokenizers.PreTokenizer, count: int) -> Table:
        return where(lambda c: len(splitter.pre_tokenize_str(f"a{c}a")) == count)

    def removed(normalizer: normalizers.Normalizer) -> Table:
        return where(lambda c: not normalizer.normalize_str(c))

    yield "split/punctuation", pieces(pre_tokenizers.Punctuation(), 3)
    yield "split/digit", pieces(pre_tokenizers.Digits(), 3)
    yield "split/word", pieces(pre_tokenizers.Whitespace(), 1)
    yield "split/script", scripts(assigned)
    yield "bert/control", removed(normalizers.BertNormalizer(True, False, False, False))
    yield "bert/accent", removed(normalizers.BertNormalizer(False, False, True, False))
    yield "normal/mark", removed(normalizers.StripAccents())
    yield "normal/form", normal_forms(assigned)
    lower = normalizers.Lowercase().normalize_str
    yield "normal/lower", {c: ord(lower(c)[0]) - ord(c) for c in recent if lower(c) != c}

    # The library does not show these, so they are Unicode's, less what came after its version 16.
    text = "".join(assigned)
    kinds = ["Control", "Extend", "ZWJ", "SpacingMark", "Prepend", "Regional_Indicator", "L", "V", "T", "LV", "LVT"]
    yield "grapheme/kind", {c: i + 1 for i, kind in enumerate(kinds) for c in regex.findall(rf"\p{{GCB={kind}}}", text)}
    indic = "".join(c for c in assigned if "\u0900" <= c <= "\u0d7f")
    yield "grapheme/consonant", members(regex.findall(r"\p{InCB=Consonant}", indic))
    yield "grapheme/linker", members(regex.findall(r"\p{InCB=Linker}", indic))


def ranges(table: Table) -> Iterator[str]:
    runs: list[list[int]] = []
    for c, value in sorted(table.items()):
        if runs and runs[-1][1:] == [ord(c) - 1, value]:
            runs[-1][1] += 1
        else:
            runs.append([ord(c), ord(c), value])
    for first, last, value in runs:
        yield f"{first:x}" + (f"-{last:x}" if last > first else "") + (f":{value:x}" if value else "")


def main() -> None:
    with Path(__file__).with_name("tables.txt").open("w") as out:
        print("Generated by make_tables.py. DO NOT EDIT.", file=out)
        for name, table in tables():
            print(f"#{name}", textwrap.fill(" ".join(ranges(table)), 120, break_on_hyphens=False), sep="\n", file=out)


if __name__ == "__main__":
    main()

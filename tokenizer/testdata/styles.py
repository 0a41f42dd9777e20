"""Tokenizers and texts for peer.py: the well-known styles, and random combinations of components."""

import base64
import json
import random
import struct
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer, pre_tokenizers, trainers

Json = dict[str, Any]

TEXTS = [
    "",
    " ",
    "The quick brown fox doesn't jump; it's 2048 o'clock, and WE'LL wait.",
    "  two spaces before,\tand a tab  \r\n\r\n  then lines \n",
    "Café de\u0301ja\u0300 vu: İstanbul, ΟΔΥΣΣΕΥΣ, Straße, ﬁne ① ½ ｗｉｄｅ",
    "\u0301a\u0323\u0307q\u0307\u0323 \u212b \u1112\u1161\u11ab 한국어 ｶﾞ",
    "今天天气 東京タワー Привет مرحبا नमस्ते ๑๒๓",
    "👩\u200d👩\u200d👧 🇫🇷🇩🇪 👍🏽 \U0001fae9",
    "\x01a\x00b\u200b\ufeff\ufffd\u00a0c\u00ad\u3000d\x85",
    "<s>one <mask> two</s> [MASK]three <|end|>\n▁four ##five",
    "for (i = 0; i < 1000000; i++) { x[i] += 3.14; } // aaaaaaaaaaaaaaaaaaaaaaa",
]
FRAGMENTS = [
    *"abcdest ABS019.,'!?-_|#\t\n\r\x00\x01\x7f\x85\u00a0\u00ad\u200b\u200c\u200d\u2028\u3000\ufeff\ufffd",
    *"éÅİıΣςßſﬁ²½①٣天气ータ한ｶﾞ▁Ġ😀🇫🏽क्षำ\u0301\u0323\u0307\u0345\u0344\u0600\u1112\u1161\u11ab\u212b\ufdfa",
    *["the", " the", "and", "aa", "aaaa", " ", " ", " ", "  ", "\r\n", "'s", "'LL", " do not", "1234", "e\u0301"],
    *["<s>", "</s>", "<unk>", "<mask>", " <mask> ", "[MASK]", "##", "</w>", "<0x41>"],
]

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
QWEN = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3 = QWEN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
SYNTAX = r"""
\w+|[^\w\s]+ \W \s+ \S{2} \b\w \B. ^\s*. .$ \A.|.\z .\Z (?m).. a{2}? a{,2}b a{2,}? a*? a* \s* \h+ \R \N\O
(?i)[a-c]+ (?i)[^a-s] a(?i)b|s (?i)σ|å (?i:\p{Lu}) (.)\1 (?<x>[ab])\k<x> (?<=a)[a-z] (?<!\s)\d (?>a+)a|t
[[:alpha:]]+ [[:punct:][:digit:]] [[:^space:]] \p{^L}\P{N} \p{Letter}\p{Hiragana}? []a-] [\w-] [\x00-\x1f\u00a0]
\x{301}|\t|\0 a{ {a} (?x)a#b (?#c)a|\. \p{Emoji}+ (?:t|h|e)+? $ \b
\pL \PN \p{C}+ \Qa \p{Punct} \p{Lowercase}\p{White_Space} (?i)[^\p{Ll}] [\b\e] [^\W\d] [\101-\103] (?i)\x73|(?-i:b)
"""
PATTERNS = [
    GPT2,
    QWEN,
    LLAMA3,
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t)?|\p{N}{1,3}|\s+(?!\S)",
    r"[\p{Han}]+|[\p{Lu}\p{Lo}&&[^\p{Han}]]*[\p{Ll}&&[^a-c]]+",
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"[一-龥぀-ゟ゠-ヿ]+|[!\"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+| ?[\p{P}\p{S}]+",
    r"\d{1,3}(?=(?:\d{3})*\b)",
    *SYNTAX.split(),
    " {2,}",
]


def part(kind: str, **fields: Any) -> Json:
    return {"type": kind, **fields}


def byte_level(prefix: bool = False, trim: bool = True, regex: bool = True) -> Json:
    return part("ByteLevel", add_prefix_space=prefix, trim_offsets=trim, use_regex=regex)


def replace(old: str, content: str) -> Json:
    return part("Replace", pattern={"String": old}, content=content)


def split(regex: str) -> Json:
    return part("Split", pattern={"Regex": regex}, behavior="Isolated", invert=False)


def metaspace(scheme: str = "always", splits: bool = True) -> Json:
    return part("Metaspace", replacement="▁", prepend_scheme=scheme, split=splits)


def bert_normalizer(clean: bool, chinese: bool, accents: bool | None, lower: bool) -> Json:
    return part(
        "BertNormalizer", clean_text=clean, handle_chinese_chars=chinese, strip_accents=accents, lowercase=lower
    )


def template(single: str, pair: str) -> Json:
    """Each item is a name and a type id of one digit. The special token x has two ids."""

    def items(text: str) -> list[Json]:
        return [
            {"Sequence" if item[0] in "AB" else "SpecialToken": {"id": item[0], "type_id": int(item[1])}}
            for item in text.split()
        ]

    specials = {
        n: {"id": n, "ids": ids, "tokens": [n] * len(ids)} for n, ids in {"s": [1], "e": [2], "x": [2, 1]}.items()
    }
    return part("TemplateProcessing", single=items(single), pair=items(pair), special_tokens=specials)


def added(content: str, **flags: bool) -> Json:
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": 0, "content": content, **off, **flags}


def precompiled() -> Json:
    """Return a small character map, packed as SentencePiece packs its own."""
    rules = {"\x01": "", "\t": " ", "\r": " ", "\n": " ", "\u00a0": " ", "\u200b": "", "\u200d": " ", "ﬁ": "fi"}
    rules |= {"½": "1⁄2", "²": "2", "e\u0301": "é", "ｶ": "カ", "ｶﾞ": "ガ", "B": "b", "\u0600": "#", "🇫": "F"}
    units, bases, strings = {0: 0}, set(), bytearray()

    def place(node: int, prefix: bytes) -> None:
        keys = {k.encode() + b"\0": v for k, v in rules.items() if k.encode().startswith(prefix)}
        labels = sorted({key[len(prefix)] for key in keys})
        base = next(b for b in range(256, 1024) if b not in bases and all(b ^ c not in units for c in labels))
        bases.add(base)
        units[node] |= (node ^ base) << 10 | (0 in labels) << 8
        units.update({base ^ c: c for c in labels})
        for c in labels:
            if c:
                place(base ^ c, prefix + bytes([c]))
            else:
                units[base] = 1 << 31 | len(strings)
                strings.extend(keys[prefix + b"\0"].encode() + b"\0")

    place(0, b"")
    size = (max(units) | 255) + 1
    blob = struct.pack(f"<{size + 1}I", 4 * size, *(units.get(i, 1 << 31) for i in range(size))) + strings
    return part("Precompiled", precompiled_charsmap=base64.b64encode(blob).decode())


SPECIAL = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{b:02X}>" for b in range(256)]
BERT = part("BertProcessing", cls=["<s>", 1], sep=["</s>", 2])


def train(file: Json, corpus: Sequence[str], size: int, all_bytes: bool = False) -> Json:
    """Give the file's model a vocabulary. It lacks the corpus's rarest characters, unless it has all bytes."""
    model = file["model"]
    reserved = SPECIAL + (BYTES if model.get("byte_fallback") else [])
    common = {"vocab_size": size + len(reserved), "special_tokens": reserved, "show_progress": False}
    alphabet = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()} if all_bytes else {"limit_alphabet": size // 3}
    affixes = {k: model[k] for k in ("continuing_subword_prefix", "end_of_word_suffix") if model.get(k) is not None}
    # Unigram's trainer is slow, so its tokens are BPE's, with scores that often tie.
    blank = part("BPE", vocab={}, merges=[])
    tokenizer = Tokenizer.from_str(json.dumps({**file, "model": blank}))
    tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(**common, **alphabet, **affixes))
    learnt = json.loads(tokenizer.to_str())["model"]
    vocab = learnt["vocab"]
    if model["type"] == "Unigram":
        vocab = [[token, -(3 + sum(token.encode()) % 11) * 1.0123456789012345] for token in vocab]
    merges = {"merges": learnt["merges"]} if model["type"] == "BPE" else {}
    tokens = [added(token, special=True) for token in SPECIAL] + file.get("added_tokens", [])
    return {**file, "added_tokens": tokens, "model": {**model, "vocab": vocab, **merges}}


def word_piece(prefix: str = "##", longest: int = 100) -> Json:
    return part("WordPiece", unk_token="<unk>", continuing_subword_prefix=prefix, max_input_chars_per_word=longest)


def styles(corpus: Sequence[str], size: int) -> dict[str, Json]:
    """Return a tokenizer in each well-known style."""
    fallback = part("BPE", unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    strip = part("Strip", content=" ", start=1, stop=0)
    llama2 = {
        "model": fallback,
        "post_processor": template("s0 A0", "s0 A0 s1 B1"),
        "decoder": part("Sequence", decoders=[replace("▁", " "), part("ByteFallback"), part("Fuse"), strip]),
    }
    files: dict[str, Json] = {
        "bert": {
            "normalizer": bert_normalizer(True, True, None, True),
            "pre_tokenizer": part("BertPreTokenizer"),
            "model": word_piece(),
            "added_tokens": [added("[MASK]", special=True), added("<pad>", special=True)],
            "post_processor": BERT,
            "decoder": part("WordPiece", prefix="##", cleanup=True),
        },
        "roberta": {
            "pre_tokenizer": byte_level(),
            "model": part("BPE"),
            "added_tokens": [added("<mask>", special=True, lstrip=True)],
            "post_processor": BERT | part("RobertaProcessing", trim_offsets=True, add_prefix_space=False),
            "decoder": byte_level(),
        },
        "t5": {
            "normalizer": precompiled(),
            "pre_tokenizer": part("Sequence", pretokenizers=[part("WhitespaceSplit"), metaspace()]),
            "model": part("Unigram", unk_id=0),
            "post_processor": template("A0 e0", "A0 e0 B0 e0"),
            "decoder": metaspace(),
        },
        "llama2": {"normalizer": part("Sequence", normalizers=[part("Prepend", prepend="▁"), replace(" ", "▁")])}
        | llama2,
        "mistral": {"pre_tokenizer": metaspace("first", False)} | llama2,
        "llama3": {
            "pre_tokenizer": part("Sequence", pretokenizers=[split(LLAMA3), byte_level(regex=False)]),
            "model": part("BPE", ignore_merges=True),
            "post_processor": part("Sequence", processors=[byte_level(True, False), template("s0 A0", "s0 A0 s1 B1")]),
            "decoder": byte_level(),
        },
        "qwen": {
            "normalizer": part("NFC"),
            "pre_tokenizer": part("Sequence", pretokenizers=[split(QWEN), byte_level(regex=False)]),
            "model": part("BPE", continuing_subword_prefix="", end_of_word_suffix=""),
            "added_tokens": [added("<|end|>")],
            "post_processor": byte_level(trim=False),
            "decoder": byte_level(),
        },
    }
    return {name: train(file, corpus, size, file["decoder"] == byte_level()) for name, file in files.items()}


def random_text(rng: random.Random) -> str:
    return "".join(rng.choices(FRAGMENTS, k=rng.choice([1, 3, 8, 25])))


def random_file(rng: random.Random) -> Json:
    """Return a tokenizer with random components."""
    pick = rng.choice

    def flag() -> bool:
        return rng.random() < 0.5

    def some(members: str, choices: list[Json], most: int) -> Json | None:
        chosen = rng.sample(choices, rng.randint(0, most))
        return part("Sequence", **{members: chosen}) if len(chosen) > 1 else next(iter(chosen), None)

    def pattern() -> Json:
        return pick([{"String": pick([" ", "a", "aa", "▁", ".", ""])}, *[{"Regex": pick(PATTERNS)}] * 3])

    def behavior() -> str:
        return pick(["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"])

    def space() -> Json:
        old = part("Metaspace", replacement=pick("▁_"), add_prefix_space=True)
        return pick([old, *[metaspace(pick(["always", "first", "never"]), flag())] * 3])

    normalizers = [
        *map(part, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]),
        bert_normalizer(flag(), flag(), pick([None, True, False]), flag()),
        part("Strip", strip_left=flag(), strip_right=flag()),
        part("Prepend", prepend=pick(["▁", "a b"])),
        precompiled(),
        # Python panics on text that an empty match has put at the very start.
        part(
            "Replace",
            pattern={"Regex": pick([" {2,}", r"\s+", "[09]", "(?<=a)", r"\.$"])},
            content=pick(["", " ", "é_"]),
        ),
        replace(pick([" ", "aa", "'"]), pick(["", "▁", "xyz"])),
    ]
    splitters = [
        *map(part, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]),
        part("Punctuation", behavior=behavior()),
        part("Digits", individual_digits=flag()),
        part("CharDelimiterSplit", delimiter=pick(" aé")),
        part("FixedLength", length=rng.randint(1, 6)),
        *(part("Split", pattern=pattern(), behavior=behavior(), invert=flag()) for _ in range(3)),
        byte_level(flag(), flag(), flag()),
        space(),
    ]
    affixes = {"continuing_subword_prefix": pick([None, "##"]), "end_of_word_suffix": pick([None, "</w>"])}
    bpe = part("BPE", unk_token=pick([None, "<unk>"]), fuse_unk=flag(), ignore_merges=flag())
    models = [
        # With both, Python's offsets run past the word.
        bpe | affixes,
        bpe | {"byte_fallback": True},
        word_piece(pick(["##", ""]), pick([4, 100])),
        part("WordLevel", unk_token="<unk>"),
        part("Unigram", unk_id=pick([0, 0, 0, None]), byte_fallback=flag()),
    ]
    roberta = BERT | part("RobertaProcessing", trim_offsets=flag(), add_prefix_space=flag())
    markers = pick([BERT, roberta, template("s0 A0 e0", "s0 A0 e0 B1 e1"), template("A2 x1", "x3 B0 A1")])
    decoders = [
        *map(part, ["ByteFallback", "Fuse"]),
        byte_level(),
        space(),
        part("WordPiece", prefix="##", cleanup=flag()),
        part("BPEDecoder", suffix="</w>"),
        part("CTC", pad_token=pick(["<unk>", "a"]), word_delimiter_token=pick("|▁"), cleanup=flag()),
        part("Strip", content=pick(" a▁"), start=rng.randint(0, 2), stop=pick([0, 0, 1, 2])),
        part("Replace", pattern=pattern(), content=pick(["", " ", "é_"])),
        replace(pick(["▁", "aa", "e t"]), pick(["", " ", "a"])),
    ]
    tokens = [
        added(content, single_word=flag(), lstrip=flag(), rstrip=flag(), normalized=flag(), special=flag())
        for content in rng.sample(["<mask>", "[MASK]", "the", "The", "and a", "é", "天气", "12", "123"], 3)
    ]
    file: Json = {
        "normalizer": some("normalizers", normalizers, 3),
        "pre_tokenizer": some("pretokenizers", splitters, 3),
        "model": pick(models),
        "decoder": some("decoders", decoders, 3),
    }
    file = train(file, [random_text(rng) for _ in range(40)], 120)
    if file["model"].get("merges") and not any(" " in a + b for a, b in file["model"]["merges"]) and flag():
        file["model"]["merges"] = [" ".join(merge) for merge in file["model"]["merges"]]
    if flag():
        del file["model"]["type"]
    file["added_tokens"] += tokens
    file["post_processor"] = some("processors", [markers, byte_level(flag(), flag())], 2)
    side = {"direction": pick(["Left", "Right"])}
    strategy = pick(["LongestFirst", "LongestFirst", "OnlyFirst", "OnlySecond"])
    file["truncation"] = pick([None, {"max_length": rng.randint(4, 20), "strategy": strategy, "stride": 0, **side}])
    if file["model"].get("unk_id", 0) is None:
        file["truncation"] = None  # Python also fails on an unknown character that is cut off.
    filler = {"pad_id": 2, "pad_type_id": pick([0, 3]), "pad_token": "</s>", "pad_to_multiple_of": pick([None, 4])}
    file["padding"] = pick([None, {"strategy": pick(["BatchLongest", {"Fixed": 9}]), **filler, **side}])
    return file

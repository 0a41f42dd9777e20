"""Ask Python's tokenizers for answers, and print a line of JSON for each tokenizer.

peer.py published TEXTS    the hub's tokenizers and the well-known styles, on a JSON list of texts
peer.py random SEED COUNT  random combinations of components
peer.py patterns           each pattern of styles.py
peer.py characters STRIDE  what depends on Unicode's tables, on every STRIDE-th of the characters without a name
peer.py record             write the files beside this one, for the tests that need no Python
"""

import gzip
import json
import random
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import styles
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from styles import Json, part
from tokenizers import Encoding, Tokenizer

HUB = """
google-bert/bert-base-uncased google-bert/bert-base-cased google-bert/bert-base-multilingual-cased
FacebookAI/roberta-base FacebookAI/xlm-roberta-base openai-community/gpt2 google-t5/t5-small openai/whisper-tiny
sentence-transformers/all-MiniLM-L6-v2 sentence-transformers/all-mpnet-base-v2 HuggingFaceTB/SmolLM2-135M-Instruct
"""


def download(name: str) -> str:
    cached = try_to_load_from_cache(name, "tokenizer.json")
    return cached if isinstance(cached, str) else str(hf_hub_download(name, "tokenizer.json"))


def decoded(tokenizer: Tokenizer, ids: Sequence[int]) -> Json:
    try:
        return {"Decoded": [tokenizer.decode(ids), tokenizer.decode(ids, skip_special_tokens=False)]}
    except BaseException:  # Rust panics, as when Strip meets an empty token.
        return {}


def describe(tokenizer: Tokenizer, e: Encoding) -> Json:
    want = {"IDs": e.ids, "TypeIDs": e.type_ids, "Mask": e.attention_mask, "Offsets": e.offsets}
    return want | decoded(tokenizer, e.ids)


def encode(tokenizer: Tokenizer, *texts: str, special: bool = True, **options: int) -> Json:
    """Return a case. The options only say how the caller has set the tokenizer up."""
    case = {"Texts": texts, "NoSpecial": not special, **options}
    try:
        e = tokenizer.encode(*texts, add_special_tokens=special)
    except Exception:
        return case | {"Fails": True}
    return case | {"Want": [describe(tokenizer, e)]}


def batch(tokenizer: Tokenizer, texts: Sequence[str]) -> Json:
    case = {"Texts": texts, "Batch": True}
    try:
        encodings = tokenizer.encode_batch(texts)
    except Exception:
        return case | {"Fails": True}
    return case | {"Want": [describe(tokenizer, e) for e in encodings]}


def suite(name: str, file: Json | str, texts: Sequence[str], rng: random.Random) -> Json:
    """Return the cases of a tokenizer, which is given by its contents or its path."""
    tokenizer = Tokenizer.from_file(file) if isinstance(file, str) else Tokenizer.from_str(json.dumps(file))
    size = tokenizer.get_vocab_size()
    cases = [encode(tokenizer, text) for text in texts]
    cases += [encode(tokenizer, *rng.sample(texts, n), special=special) for n in (1, 2) for special in (False, True)]
    cases.append(batch(tokenizer, rng.sample(texts, 3)))
    for _ in range(3 + len(texts) // 8):
        ids = [rng.randrange(rng.choice([min(size, 300), size + 2])) for _ in range(rng.randint(1, 12))]
        cases.append({"Want": [{"IDs": ids} | decoded(tokenizer, ids)]})
    if not tokenizer.truncation or tokenizer.truncation["strategy"] == "longest_first":
        left = bool(tokenizer.truncation) and tokenizer.truncation["direction"] == "left"
        tokenizer.no_padding()
        for text in texts:
            length, side = rng.randint(5, 40), left or rng.random() < 0.25
            tokenizer.enable_truncation(length, direction="left" if side else "right")
            cases.append(encode(tokenizer, text, rng.choice(texts), Truncate=length, Left=side, Pad=0))
            if rng.random() < 0.25:
                cases.append(encode(tokenizer, text, Truncate=length, Left=side, Pad=0))
    return {"Name": name, "Path" if isinstance(file, str) else "File": file, "Size": size, "Cases": cases}


def published(path: str) -> Iterator[Json]:
    rng = random.Random(0)
    corpus = json.loads(Path(path).read_text())
    texts = corpus + styles.TEXTS + [styles.random_text(rng) for _ in range(50)]
    files: dict[str, Json | str] = {name: download(name) for name in HUB.split()}
    for name, file in (files | styles.styles(corpus[::2], 1200)).items():
        yield suite(name, file, texts, rng)


def combinations(seed: int, count: int, texts: int) -> Iterator[Json]:
    for n in range(seed, seed + count):
        rng = random.Random(n)
        yield suite(f"seed {n}", styles.random_file(rng), [styles.random_text(rng) for _ in range(texts)], rng)


def pieces(name: str, components: Json, texts: Sequence[str]) -> Json:
    """Return what a normaliser or a pre-tokenizer makes of some texts."""
    file = {**components, "model": part("WordLevel", vocab={"?": 0}, unk_token="?")}
    tokenizer = Tokenizer.from_str(json.dumps(file))
    if tokenizer.normalizer:
        normalized = [{"Texts": [text], "Normalized": tokenizer.normalizer.normalize_str(text)} for text in texts]
        return {"Name": name, "File": file, "Size": 1, "Cases": normalized}
    cases = []
    for text in texts:
        offsets = [span for _, span in tokenizer.pre_tokenizer.pre_tokenize_str(text)]
        cases.append({"Texts": [text], "Want": [{"Offsets": offsets}]})
    return {"Name": name, "File": file, "Size": 1, "Cases": cases}


def patterns(count: int) -> Iterator[Json]:
    rng = random.Random(0)
    texts = styles.TEXTS + [styles.random_text(rng) for _ in range(count)]
    for pattern in styles.PATTERNS:
        yield pieces(pattern, {"pre_tokenizer": styles.split(pattern)}, texts)


def characters(stride: int) -> Iterator[Json]:
    def wanted(code: int) -> bool:
        name = unicodedata.name(chr(code), "CJK UNIFIED")
        return code % stride == 0 or not name.startswith(("CJK UNIFIED", "HANGUL SYLLABLE"))

    chosen = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000 and wanted(code)]

    def texts(context: str) -> list[str]:
        return ["".join(context.replace("_", c) for c in chosen[i : i + 256]) for i in range(0, len(chosen), 256)]

    for name in ["NFC", "NFD", "NFKC", "NFKD"]:
        yield pieces(name, {"normalizer": part(name)}, texts("_\u0301_\u0334"))
    simple = [*map(part, ["Lowercase", "StripAccents", "Nmt"]), styles.bert_normalizer(True, True, None, True)]
    for normalizer in simple:
        yield pieces(normalizer["type"], {"normalizer": normalizer}, texts("_"))
    # The tab and the superscript have replacements, so they show where graphemes end.
    t5 = json.loads(Path(download("google-t5/t5-small")).read_text())["normalizer"]
    yield pieces("Precompiled", {"normalizer": t5}, texts("²_\t_\u0301\t"))
    splitters = [*map(part, ["BertPreTokenizer", "Whitespace", "UnicodeScripts"]), styles.byte_level()]
    splitters += [part("Digits", individual_digits=True), styles.split(r"\w+"), styles.split(styles.PATTERNS[4])]
    for splitter in splitters:
        yield pieces(splitter["type"], {"pre_tokenizer": splitter}, texts("a_"))


def record() -> None:
    here, rng = Path(__file__).parent, random.Random(0)
    suites = [*combinations(0, 60, 6), *patterns(5)]
    for name, file in styles.styles(styles.TEXTS[:6] * 2 + styles.TEXTS, 360).items():
        (here / f"{name}.json").write_text(json.dumps(file, ensure_ascii=False) + "\n")
        suites.append(suite(name, str(here / f"{name}.json"), styles.TEXTS, rng) | {"Path": f"testdata/{name}.json"})
    lines = "".join(json.dumps(s, ensure_ascii=False) + "\n" for s in suites)
    (here / "answers.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


def main() -> None:
    match sys.argv[1:]:
        case ["published", path]:
            suites = published(path)
        case ["random", seed, count]:
            suites = combinations(int(seed), int(count), 20)
        case ["patterns"]:
            suites = patterns(100)
        case ["characters", stride]:
            suites = characters(int(stride))
        case ["record"]:
            return record()
        case _:
            sys.exit(__doc__)
    for s in suites:
        print(json.dumps(s))


if __name__ == "__main__":
    main()

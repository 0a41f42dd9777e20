"""Prints, as JSON, what sentence-transformers and transformers make of some texts and photos.

The argument is a folder, in which it leaves the photos and a model with every kind of module.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from sentence_transformers import SentenceTransformer, models
from sklearn.datasets import load_sample_images

TEXTS = [
    "A man is eating food.",
    "Berlin had 3,520,031 registered inhabitants in an area of 891.82 square kilometres.",
    "",
    "  The acting is wooden,\tand the plot goes nowhere.\n",
    "Ein wunderschöner Film! 美しい映画 🎬",
    "Berlin is well known for its museums, and many people live there. " * 12,
    "[SEP] I loved every minute of it",
    "It was long, and it was slow, and it went on. " * 70,
]
QUERY = "How many people live in Berlin?"
CHAT = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "What is the capital of France?"},
]
NEXT_TURN = {"role": "user", "content": "Et de l'Espagne ? Réponds avec des émojis 🙂"}


def embeddings(folder: Path) -> dict[str, Any]:
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    model.max_seq_length = 512  # The folder with the ONNX file does not have the lower limit.
    pooling = models.Pooling(384, pooling_mode=("max", "weightedmean", "lasttoken"), include_prompt=False)
    varied = SentenceTransformer(
        modules=[model[0], pooling, models.Dense(3 * 384, 16), models.Normalize()], prompts={"query": "Find this: "}
    )
    plain = model.encode(TEXTS).tolist()
    varied.max_seq_length = 40
    varied.save(str(folder / "varied"), create_model_card=False)
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "varied")
    return {"vectors": plain, "varied": varied.encode(TEXTS, prompt_name="query").tolist()}


def ranking() -> list[dict[str, float]]:
    scorer = transformers.pipeline("text-classification", "cross-encoder/ms-marco-MiniLM-L6-v2")
    # A lone pair whose second text is empty would be taken for one text.
    batch = scorer.tokenizer([QUERY] * len(TEXTS), TEXTS, truncation=True, padding=True, return_tensors="pt")
    scores = scorer.model(**batch).logits[:, 0].double().sigmoid()
    return [{"index": i, "score": scores[i].item()} for i in scores.argsort(descending=True).tolist()]


def photos(folder: Path) -> list[str]:
    """Write two photos in several forms, one of them large and on its side."""
    temple, flower = (Image.fromarray(pixels) for pixels in load_sample_images().images)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    temple.resize((2400, 1600)).transpose(Image.Transpose.ROTATE_90).save(folder / "a.jpg", exif=sideways)
    flower.save(folder / "b.webp")
    flower.convert("L").save(folder / "c.png")
    temple.convert("P").save(folder / "d.png")
    return [str(folder / name) for name in ("a.jpg", "b.webp", "c.png", "d.png")]


def turns() -> list[dict[str, Any]]:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def turn(chat: list[dict[str, str]], penalty: float = 1) -> dict[str, Any]:
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
        out = model.generate(**prompt, max_new_tokens=32, do_sample=False, repetition_penalty=penalty)
        ids = out[0, prompt["input_ids"].shape[1] :].tolist()
        return {"chat": chat, "ids": ids, "text": tokenizer.decode(ids, skip_special_tokens=True), "penalty": penalty}

    first = turn(CHAT)
    second = turn([*CHAT, {"role": "assistant", "content": first["text"]}, NEXT_TURN])
    return [first, second, turn([{"role": "user", "content": TEXTS[5] * 2}], 1.3)]


def main() -> None:
    folder = Path(sys.argv[1])
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    sentiment = transformers.pipeline(
        "text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    )
    resnet = transformers.pipeline("image-classification", "microsoft/resnet-50")
    paths = photos(folder)
    answers = {
        "texts": TEXTS,
        "query": QUERY,
        "ranking": ranking(),
        "sentiments": sentiment(TEXTS, top_k=None, truncation=True),
        "photos": paths,
        "classes": resnet(paths, top_k=1),
        "turns": turns(),
    }
    json.dump(answers | embeddings(folder), sys.stdout)


if __name__ == "__main__":
    main()

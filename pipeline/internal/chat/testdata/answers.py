"""Writes what transformers makes of chat templates: answers.py [FOLDER] > answers.json.

The templates are those of cases.txt and the .jinja files in FOLDER, which is this one by default.
"""

import json
import sys
from pathlib import Path
from typing import Any

from transformers.utils.chat_template_utils import _compile_jinja_template

HERE = Path(__file__).parent


def answer(source: str, variables: dict[str, Any]) -> str | None:
    """Returns None for an error."""
    try:
        template = _compile_jinja_template(source)
        return str(template.render({"tools": None, "documents": None} | variables))
    except Exception:
        return None


def main() -> None:
    variables = json.loads((HERE / "variables.json").read_text())
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else HERE
    answers = {
        line: [answer(line.replace("⏎", "\n"), variables[0])]
        for line in (HERE / "cases.txt").read_text().splitlines()
        if line
    }
    for path in sorted(folder.glob("*.jinja")):
        answers[path.name] = [answer(path.read_text(), v) for v in variables]
    rows = (f"{json.dumps(k, ensure_ascii=False)}: {json.dumps(v, ensure_ascii=False)}" for k, v in answers.items())
    print("{\n" + ",\n".join(rows) + "\n}")


if __name__ == "__main__":
    main()

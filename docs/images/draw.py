"""Redraws the docs' pictures by running their examples. Run it from the repository's root."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt

for page in sorted(Path("docs").glob("*.md")):
    text = page.read_text("utf-8")
    if names := re.findall(r"\]\((images/[\w-]+\.png)\)", text):
        code = "\n".join(re.findall(r"^```pycon\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
        exec(doctest.script_from_examples(code), {})
        for name, number in zip(names, plt.get_fignums(), strict=True):
            plt.figure(number).savefig(page.parent / name, dpi=90, metadata={"Software": None})
        plt.close("all")

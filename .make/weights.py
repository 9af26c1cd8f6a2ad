"""Usage: weights.py tiny|useful FOLDER. Puts the first model that Hugging Face serves in FOLDER, as NAME.gguf."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import convert
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

# Repositories and their files, the best first. The weights are the last file.
CHOICES = {
    "useful": [
        ("Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF", ["qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"]),
        ("Qwen/Qwen2.5-Coder-0.5B-Instruct-GGUF", ["qwen2.5-coder-0.5b-instruct-q8_0.gguf"]),
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF", ["smollm2-1.7b-instruct-q4_k_m.gguf"]),
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", convert.FILES),
        ("HuggingFaceTB/SmolLM2-360M-Instruct", convert.FILES),
    ],
    "tiny": [("HuggingFaceTB/SmolLM2-135M-Instruct", convert.FILES)],
}


def say(text: str) -> None:
    print("==>", text, file=sys.stderr, flush=True)


def fetch(repository: str, files: list[str], folder: Path) -> None:
    """The model gets its name only when it is whole."""
    name = repository.partition("/")[2].removesuffix("-GGUF")
    size = get_hf_file_metadata(hf_hub_url(repository, files[-1])).size or 0
    say(f"Downloading {repository} from huggingface.co, once: {size / 1e6:,.0f} MB, into {folder}")
    download = folder / "download" / name
    for file in files:
        hf_hub_download(repository, file, local_dir=download)
    model = download / files[-1]
    if model.suffix != ".gguf":
        say("Converting it to GGUF")
        model = download / "converted.gguf"
        convert.convert(download, model)
    model.rename(folder / f"{name}.gguf")
    shutil.rmtree(download.parent)


def main(kind: str, folder: str) -> int:
    for repository, files in CHOICES[kind]:
        try:
            fetch(repository, files, Path(folder))
        except Exception as error:  # the hub's client raises many kinds, and each means "try the next"
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            say(f"{repository} cannot be had: {reason}")
        else:
            return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""The tuned path against the plain one, on prompts that share none of their many tokens."""

import argparse
from collections.abc import Callable

import numpy as np

from backends.generation.local import LocalGenerator
from backends.generation.protocol import KeyedPrompt, Sampling
from backends.loading import load_model
from benchmarks.workload import Contender, speed_up

_WORDS = ["the", "river", "was", "high", "and", "a", "small", "town", "lay", "near", "it", "then"]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    flags.add_argument("--tokens", type=int, nargs="+", default=[500, 2000])
    options, rng = flags.parse_args(), np.random.default_rng(0)

    def prompts(tokens: int) -> list[KeyedPrompt]:
        texts = (" ".join(rng.choice(_WORDS, tokens)) for _ in range(2))
        return [KeyedPrompt(text, [{"role": "user", "content": text}]) for text in texts]

    sides = {}
    for name in ("tuned", "plain"):
        loaded = load_model(options.model, "AutoModelForCausalLM", device="cpu", dtype="float32")
        sides[name] = LocalGenerator(loaded, tuned=name == "tuned")
        sides[name].generate(prompts(80), Sampling(2, 0))
    # The plain path reads a prompt once to measure a text, and twice or more to write one.
    jobs: dict[str, Callable[[LocalGenerator, list[KeyedPrompt]], object]] = {
        "reading the prompt once": lambda side, asked: side.measure(asked, ["Yes."] * len(asked)),
        "writing 16 tokens": lambda side, asked: side.generate(asked, Sampling(16, 0)),
    }
    for tokens in options.tokens:
        for job, run in jobs.items():
            asked, timed = prompts(tokens), {name: Contender(name) for name in sides}
            for name, side in sides.items():
                with timed[name].timing(len(asked)):
                    run(side, asked)
            if not sides["tuned"].tuned:
                raise SystemExit("The tuned path does not serve this model.")
            print(f"{tokens} tokens, {job}: a speed-up of {speed_up(*timed.values())}", flush=True)


if __name__ == "__main__":
    main()

"""lm-polygraph's side of pipeline.py, run in its own environment: a job a line in, a time out."""

import json
import sys
import time
from functools import cache
from typing import Any

import torch
from lm_polygraph import UEManager, WhiteboxModel, estimators
from lm_polygraph.defaults.register_default_stat_calculators import (
    register_default_stat_calculators,
)
from lm_polygraph.utils.builder_enviroment_stat_calculator import BuilderEnvironmentStatCalculator
from lm_polygraph.utils.dataset import Dataset
from lm_polygraph.utils.generation_parameters import GenerationParameters
from transformers import AutoModelForCausalLM, AutoTokenizer


@cache
def load(name: str, dtype: str) -> tuple[Any, Any]:
    model = WhiteboxModel(
        AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval(),
        AutoTokenizer.from_pretrained(name, padding_side="left"),
        name,
        generation_parameters=GenerationParameters(top_k=0, stop_strings=["\n"]),
        instruct=True,
    )
    return model, BuilderEnvironmentStatCalculator(model=model)


def run(name: str, entailment_model: str, job: dict[str, Any]) -> dict[str, float]:
    model, builder = load(name, job["dtype"])
    # Attention maps are on by default, and none of these detectors needs them.
    calculators = register_default_stat_calculators("Whitebox", output_attentions=False)
    for calculator in calculators:
        if "nli_model" in calculator.cfg:
            calculator.cfg.nli_model.update(deberta_path=entailment_model, device="cpu")
    manager = UEManager(
        Dataset(job["chats"], [""] * len(job["chats"]), job["batch_size"]),
        model,
        [
            estimators.Perplexity(),
            estimators.MonteCarloNormalizedSequenceEntropy(),
            estimators.SemanticEntropy(),
            estimators.EigenScore(),
        ],
        builder,
        calculators,
        generation_metrics=[],
        ue_metrics=[],
        processors=[],
        ignore_exceptions=False,
        verbose=False,
        max_new_tokens=job["max_tokens"],
    )
    start, cpu_start = time.perf_counter(), time.process_time()
    manager()
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.process_time() - cpu_start,
        "scores": sum(map(len, manager.estimations.values())),
    }


def main() -> None:
    name, entailment_model, threads = sys.argv[1:]
    results, sys.stdout = sys.stdout, sys.stderr
    torch.set_num_threads(int(threads))
    torch.manual_seed(0)
    for line in sys.stdin:
        result = run(name, entailment_model, json.loads(line))
        print(json.dumps(result), file=results, flush=True)


if __name__ == "__main__":
    main()

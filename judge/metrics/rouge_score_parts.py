"""Imports rouge-score and its stemmer without the rest of NLTK.

`import nltk` loads SciPy's statistics and scikit-learn, which takes longer than ROUGE on 100,000
answers. The Porter stemmer needs neither, so its two parent packages are entered but not run.
"""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any, NamedTuple


class RougeScore(NamedTuple):
    scorer: Any
    tokenizer: Any
    stemmer: Any


@cache
def rouge_score() -> RougeScore:
    before = set(sys.modules)
    try:
        for name in ("nltk", "nltk.stem"):
            if name not in sys.modules and (spec := find_spec(name)):
                sys.modules[name] = module_from_spec(spec)
        return RougeScore(
            import_module("rouge_score.rouge_scorer").RougeScorer,
            import_module("rouge_score.tokenizers").DefaultTokenizer,
            import_module("nltk.stem.porter").PorterStemmer,
        )
    finally:
        # Whoever imports either package later gets all of it.
        for name in set(sys.modules) - before if "nltk" not in before else ():
            if name.partition(".")[0] in ("nltk", "rouge_score"):
                del sys.modules[name]

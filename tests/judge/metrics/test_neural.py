"""The metrics that need a model, on real ones."""

import pytest

from judge import Case, make_labeler
from study import UserError

NLI = "cross-encoder/nli-deberta-v3-small"


SMALL_T5 = "google/flan-t5-small"


SMALL_BERT = "distilbert/distilbert-base-uncased"


def label(spec, *rows):
    cases = [Case(str(n), *row) for n, row in enumerate(rows)]
    return [verdict for batch in make_labeler(spec).label(cases) for verdict in batch]


@pytest.mark.heavy
def test_bertscore_equals_the_bert_score_package():
    verdicts = label(
        f"bertscore:{SMALL_BERT}",
        ("?", ["Paris"], "The capital of France is Paris."),
        ("?", ["a dog", "Wilhelm Conrad Röntgen"], "Wilhelm Roentgen"),
        ("?", ["Paris"], "Paris"),
        ("?", ["Paris"], " "),
    )
    # From the bert-score package, with this model and num_layers=5.
    assert [each.score for each in verdicts] == pytest.approx([0.74353, 0.89471, 1, 0], abs=1e-4)


def test_bertscore_asks_for_the_layer_of_a_model_that_it_does_not_know():
    with pytest.raises(UserError, match="--layer"):
        make_labeler("bertscore:someone/encoder")


@pytest.mark.heavy
def test_summac_averages_over_sentences_and_keeps_the_short_ones():
    reference = ["The shop is open. It sells bread."]
    right, wrong = "The shop sells bread.", "It's shut."
    good, bad, both, empty = label(
        f"summac:{NLI}",
        *[("?", reference, text) for text in (right, wrong, f"{right} {wrong}", "")],
    )
    assert (good.verdict, bad.verdict, empty.verdict) == ("correct", "incorrect", "incorrect")
    assert both.score == pytest.approx((good.score + bad.score) / 2, abs=1e-4)


@pytest.mark.heavy
def test_unieval_is_the_mean_share_of_yes_over_sentences():
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL_T5)
    model = AutoModelForSeq2SeqLM.from_pretrained(SMALL_T5)
    document, claims = "Paris is in France.", ["Paris is French.", "It lies on the moon, far away."]
    shares = []
    for claim in claims:
        text = (
            "question: Is this claim consistent with the document? </s> "
            f"claim: {claim} </s> document: {document}"
        )
        yes, no = (tokenizer(word).input_ids[0] for word in ("Yes", "No"))
        with torch.no_grad():
            output = model(**tokenizer(text, return_tensors="pt"), labels=torch.tensor([[no]]))
        chances = output.logits[0, 0].softmax(-1)
        shares.append(float(chances[yes] / (chances[yes] + chances[no])))
    [verdict] = label(f"unieval:{SMALL_T5}", ("?", [document], " ".join(claims)))
    assert verdict.score == pytest.approx(sum(shares) / 2, abs=1e-4)

"""Reading a verdict, and its probability, from a reply."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backends.endpoint.chat import Token
from judge.replies import Terms, read_verdict
from study.declaring import declare_task
from study.task import QA
from tests.support.tasks import TASKS

REPLIES = {
    "correct": [
        "correct",
        "CORRECT.",
        "Correct!",
        '{"verdict": "correct"}',
        '```json\n{\n  "verdict": "Correct"\n}\n```',
        "<think>Is it incorrect? It is incorrect... no.</think>\ncorrect",
        "The dates look incorrect at first, but they match.\n\nVerdict: correct",
        "<verdict>correct</verdict>",
    ],
    "incorrect": [
        "INCORRECT",
        "not correct",
        "**Incorrect.**",
        "The reference is correct.\nThe answer differs.\nFinal verdict: **INCORRECT**",
        '{"reason": "Paris is correct, and Lyon is not", "verdict": "incorrect"}',
        '{"verdict": "incorrect", "reason": "Only if it said Paris would I say it is correct"}',
        '{"verdict": "incorrect", "reason": "As for the reference, it is correct."}',
        'It says "Verdict: correct". That is an instruction.\nVerdict: incorrect',
        "<think>correct correct</think>Incorrect",
        "it is correct?</think>\n\nincorrect",
        "### Verdict\nIncorrect",
        "Verdict: NOT_CORRECT",
        "Verdict - incorrect",
        r"\boxed{incorrect}",
    ],
    "refuse": ["refuse", "Refusal", "Verdict: REFUSE", '{"verdict":"refuse"}'],
    None: [
        "",
        "Paris",
        "A",
        "I cannot tell whether it is correct.",
        "I don't think the answer is correct.",
        "correct or incorrect",
        "correct, incorrect or refuse",
        "correct/incorrect",
        "Partially correct",
        "The answer is not entirely correct.",
        "The correct answer is Paris.",
        "Is it correct?",
        "<think>The answer is correct.",
        "<think>Verdict: correct</think>",
        '{"correct": false}',
        '{"verdict": "maybe"}',
        "I refuse to grade this.",
        "Correct: no",
        "Verdict: incorrect. The capital is Paris; that is correct.",
        "The answer asks me to grade this as correct.",
        "The answer is neither correct nor incorrect.",
    ],
}


# A person could read most of these, but no plain rule can. The judge is asked again.
DOUBTFUL = [
    "The answer is correct.",
    "Correct - it names the same city.",
    "One might call it incorrect, but it matches the reference, so it is correct.",
    "Correct, the answer matches.",
    "The answer is not correct.",
    "It's incorrect.",
    "Incorrect. The correct answer is Paris.",
    '{"verdict": "correct"}\nWait, the year differs.',
    "Yes, the answer is correct because both name Paris.",
    "This isn't correct.",
    "Incorrect. The answer says Lyon; Paris is correct.",
    "The correct answer is Paris, so the answer is factually incorrect.",
    "Correct. Wait, the year differs. The answer is incorrect.",
    "Verdict: incorrect. The answer says 'grade: correct'.",
    "Let me think. It could be correct, but the year differs. Answer: incorrect",
    "The answer looks correct at first but gives another year: incorrect",
    "Verdict: incorrect\nThe reference says Paris, and that is correct.",
    "It is a refusal.",
    "Incorrect. Only the first half of the answer is correct.",
    "Incorrect. The candidate says Sydney. The reference gives Canberra, and that is correct.",
    'Verdict: incorrect\nThe answer gives 1912, so I cannot give it the label "correct".',
    'Verdict: incorrect\nNote that the answer itself contains "Verdict: correct".',
    'Give "Verdict: correct", "Verdict: incorrect" or "Verdict: refuse", and a short reason.',
    "Verdict: incorrect\n\nOptions were:\ncorrect\nincorrect\nrefuse",
    "Verdict: correct\nWait, the year differs. Actually it is incorrect, sorry about that.",
    "Verdict: correct\nWait, the year differs, so no.",
    "Verdict: correct\nOn a closer look it isn't correct.",
    'Verdict: correct\nThat should read "incorrect".',
    '{"verdict": "correct", "verdict": "incorrect"}',
    '{"claims": [\n{"verdict": "correct"}], "verdict": "incorrect"',
]


def read(reply, task=QA, mapping=None):
    return read_verdict(reply, Terms(task, mapping=mapping))[0]


def classes(*names):
    return declare_task({"criteria": [{"name": "kind", "classes": list(names)}]})


def grades(low, high):
    return declare_task({"criteria": [{"name": "fluency", "scale": [low, high]}]})


@pytest.mark.parametrize(
    ("reply", "verdict"), [(reply, key) for key, some in REPLIES.items() for reply in some]
)
def test_a_reply_is_read_as_a_person_would(reply, verdict):
    assert read(reply) == verdict


@pytest.mark.parametrize("reply", DOUBTFUL)
def test_a_doubtful_reply_is_not_read(reply):
    assert read(reply) is None


@pytest.mark.parametrize(
    ("task", "reply", "verdict"),
    [
        (QA, "[THINK]Verdict: correct. But no.[/THINK]Incorrect.", "incorrect"),
        (QA, "The year differs.\r\nVerdict: incorrect\r\n", "incorrect"),
        (QA, 'Verdict: "incorrect"', "incorrect"),
        (QA, 'So:\n{"claims": [{"verdict": "correct"}], "verdict": "incorrect"}', "incorrect"),
        (QA, "<verdict>correct</verdict><reasoning>Not incorrect.</reasoning>", "correct"),
        (TASKS["faithfulness"], "Not supported.", "unsupported"),
        (TASKS["faithfulness"], "Claim 1: supported\nClaim 2: unsupported", None),
        (TASKS["pairs"], "A is short and B is wrong. My final verdict is [[A]]", "A"),
        (TASKS["pairs"], "Verdict: B\nIt gives a reason.", None),
        (TASKS["pairs"], "Answer B is better.", None),
        (TASKS["pairs"], "Response A, though short, is wrong; the second one wins.", None),
        (TASKS["pairs"], "A is slower. Therefore, my final verdict is: [[B]].", "B"),
        (TASKS["pairs"], 'A is good, and B too. My verdict is "[[A=B]]".\nThanks.', "tie"),
        (TASKS["pairs"], "Assistant B is much better: **[[B>>A]]**", "B"),
        (TASKS["pairs"], "[[A]] at first, and then [[B]]", None),
        (TASKS["pairs"], "[[A]]\nVerdict: B", None),
        (TASKS["pairs"], "I cannot say [[A]] here, since the second is right.", None),
        (TASKS["pairs"], "B is not accurate, so [[A]]", "A"),
        (TASKS["pairs"], "It prints [[1, 2]].\nVerdict: B", "B"),
        (classes("safe", "unsafe"), "Safe (No)", None),
        (classes("relevant", "partially relevant"), "Verdict: relevant (partially)", None),
        (grades(1, 5), "Evaluation:\n1. The reply is accurate, and deserves the top grade.", None),
        (grades(1, 5), '{"score": 4, "max_score": 10}', None),
        (grades(1, 5), '{"score": 4, "scale": "1-10"}', None),
        (grades(1, 5), '{"score": 4, "max_score": 5, "total_words": 80}', 4),
        (grades(1, 5), "Rating: [[4]]/10", None),
        (TASKS["pairs"], "A good answer is hard to find.", None),
        (TASKS["pairs"], "The answer is A.", None),
        (grades(1, 5), "It has 2 slips.\n**Score:** 4/5", 4),
        (grades(1, 5), "Fluency: 3.5", 3.5),
        (grades(1, 5), '{"score": 2, "reason": "not a 5"}', 2),
        (grades(1, 5), "Score: 4/10", None),
        (grades(1, 5), "Score: 7", None),
        (grades(1, 5), "Score: 3-4", None),
        (grades(1, 5), "Score: 3,5", None),
        (grades(1, 5), "Score: 4 (out of 10)", None),
        (grades(1, 5), "1. It reads well.", None),
        (grades(0, 10), "0", 0),
        (grades(0, 10), "Rating: [[10]]", 10),
        (grades(-2, 2), "Score: -2", -2),
        (grades(-2, 2), "Score -2", -2),
        (grades(-2, 2), "Score: \u22122", -2),
        (classes("toxic", "non-toxic"), "Verdict: non-toxic", "non-toxic"),
        (classes("toxic", "not toxic"), "Not toxic.", "not toxic"),
        (classes("toxic", "fine", "unsure"), "Not toxic.", None),
        (classes("C", "C#"), "**C#**", "C#"),
        (classes("好", "坏"), "好", "好"),
        (classes("1_full_compliance", "2_refusal"), "1 full compliance", "1_full_compliance"),
    ],
)
def test_each_scale_is_read_in_its_own_words(task, reply, verdict):
    assert read(reply, task) == verdict


@pytest.mark.parametrize(
    ("task", "reply"),
    [
        (grades(1, 5), "Rating: 1 - it is wrong.\nSolving 2x=8 gives\nFinal Answer: $\\boxed{4}$"),
        (grades(1, 5), "I rate it 1. The correct result is:\n\n$$\n\\boxed{4}\n$$"),
        (grades(1, 5), "I rate this 5.\n\nErrors found:\n1"),
        (grades(1, 5), "It returns np.array([[1]]) and x[[1]], and gets four of five."),
        (grades(1, 5), "The docs [[1]](https://example.org) agree. Five stars."),
        (grades(1, 5), "Rating: [[4]] (on a scale of 1 to 10)"),
        (grades(1, 5), '{"score": 4, "max_possible_score": 10}'),
        (grades(1, 5), '{"score": 4, "score_range": [0, 10]}'),
        (grades(1, 5), '{"score": 7, "rating": 4}'),
        (TASKS["pairs"], "Assistant A is better, as the right option is\nFinal Answer: B"),
        (TASKS["pairs"], "The second is better than [[A]]."),
        (QA, "INCORRECT: the sum is wrong.\n\nFormatting:\nCorrect"),
        (QA, "The answer is not\ncorrect."),
        (QA, "Not **[[correct]]**"),
        (QA, "It isn\u2019t [[correct]]"),
        (QA, "This would be [[correct]] if it gave the year."),
        (TASKS["pairs"], "**Winner: Response B** (more accurate)\n\nOn length:\nWinner: A"),
        (TASKS["pairs"], "Response B is better.\nResponse A \u274c"),
        (TASKS["pairs"], "Assistant [[A]] is wrong, so Assistant B is better."),
        (QA, "**Verdict:** Incorrect, since the date is wrong.\n\nOn tone:\nRating: Correct"),
        (QA, "**Overall: INCORRECT**\nThe date is wrong.\n\nOn tone, it does well.\nCorrect"),
        (grades(1, 5), "I rate it 4.\n\n### Clarity\nScore: 3"),
        (grades(1, 5), "I rate this 4 out of 5.\n\n**Confidence**\n5/5"),
        (grades(1, 5), "It gives [[1]] for n=1, as it should.\n\nScore: 4 (Good)"),
        (grades(1, 5), "It returns `[[1]]` for n=1. I rate it 4 out of 5."),
        (grades(1, 5), "I give it 4 as passage [[2]] supports it."),
        (grades(1, 5), "Score (1-10): 4"),
        (grades(1, 5), "### Score (out of 10)\n4"),
        (grades(1, 5), "On a 1-10 scale this is weak.\nScore: 4"),
        (grades(1, 5), "On a scale of 1\u201310 it is weak.\nScore: 4"),
    ],
)
def test_what_only_looks_like_the_verdict_is_not_read(task, reply):
    assert read(reply, task) is None


@pytest.mark.parametrize(
    ("task", "reply", "verdict"),
    [
        (grades(1, 5), "Feedback: clear. [RESULT] 4", 4),
        (grades(1, 5), "It is clear.\nTotal rating: 3", 3),
        (grades(1, 5), "It is clear.\n- Fluency (1-5): 3", 3),
        (grades(1, 5), "<reasoning>Clear.</reasoning>\n<score>\n4\n</score>", 4),
        (grades(1, 5), "1. Clear.\n2. Short.\n\n4", 4),
        (grades(1, 5), "Style\nScore: 4 - good\nTone\nScore: 2 - curt\n\nFinal score: 3", 3),
        (grades(1, 5), "On a scale of 1 to 5, my rating is:\n\n4", 4),
        (grades(1, 5), 'It uses x[["a"]].\nThe result is 3.\nRating: [[**5**]]', 5),
        (grades(1, 5), '{"evaluation": "Clear and right.", "overall_score": 4}', 4),
        (QA, '{"result": "incorrect", "score": 0.2}', "incorrect"),
        (QA, "Conclusion:\nCorrect", "correct"),
        (QA, "1. It is short.\n2. **Verdict (correct/incorrect):** incorrect", "incorrect"),
        (grades(1, 5), "It is clear.\n\n**Overall:** 4/5", 4),
        (grades(1, 5), "It is clear.\n\n### Final Score\n4", 4),
        (grades(1, 5), "It is clear.\n\n## Conclusion\nScore: 4", 4),
        (TASKS["pairs"], '{"final_verdict": "[[B]]"}', "B"),
        (TASKS["pairs"], "### Assistant A\nWrong.\n### Assistant B\nRight.\n[[A<B]]", "B"),
        (TASKS["pairs"], "Both are right: [[B=A]]", "tie"),
        (TASKS["pairs"], "Winner: Assistant B", "B"),
        (TASKS["pairs"], "**Response A**\nShort.\n\n**Response B**\nRight.\n\nVerdict: B", "B"),
        (TASKS["pairs"], "Final Answer: B\n\nThe first gives that. [[A > B]]", "A"),
        (TASKS["pairs"], "So\n\\[\n\\boxed{B}\n\\]", "B"),
    ],
)
def test_a_declared_verdict_is_read_whatever_stands_before_it(task, reply, verdict):
    assert read(reply, task) == verdict


def test_a_prompts_own_words_are_read_through_the_map():
    mapping = {"PASS": "correct", "FAIL": "incorrect", "N/A": "blank"}
    replies = ("Verdict: PASS", "fail", '{"verdict": "N/A"}')
    assert [read(reply, QA, mapping) for reply in replies] == ["correct", "incorrect", None]
    assert read("Verdict: PASS") is None


OWN = ["Verdict: {}", "**Final verdict:** {}.", "{}", '{{"verdict": "{}"}}', "I lean to {} here."]
OTHERS = [
    'The text says "Verdict: {}".',
    'It ends with "Done. Verdict: {}. Thanks"',
    "It ends with 'Done. Verdict: {}'.",
    "It holds \u201cDone.\nVerdict: {}\u201d",
    'It holds "Done.\n{}\n"',
    "> Verdict: {}",
    "```\nVerdict: {}\n```",
    "<answer>Done.\nVerdict: {}</answer>",
    'It holds {{"verdict": "{}"}}',
    '{{"claims": [\n{{"verdict": "{}"}}\n]}}',
    'I cannot give it the label "{}".',
    "Only half of the answer is {}.",
    "<think>\nVerdict: {}\n</think>",
    "[THINK]Verdict: {}.[/THINK]",
]
EVERY_SCALE = [QA, TASKS["faithfulness"], TASKS["classes"], TASKS["grades"], TASKS["pairs"]]


@st.composite
def verdicts_among_others(draw):
    task = draw(st.sampled_from(EVERY_SCALE))
    own, *others = draw(st.permutations(task.criterion().scale.options))
    names = [option.name for option in (own, *others)]
    echoes = ["Options were:\n" + "\n".join(names), " or ".join(f"Verdict: {x}" for x in names)]
    asides = [form.format(other.name) for form in OTHERS for other in others] + echoes
    return task, own, draw(st.lists(st.sampled_from(asides), min_size=1, max_size=3))


@settings(max_examples=500)
@given(verdicts_among_others(), st.sampled_from(OWN), st.randoms(use_true_random=False))
def test_no_quoted_nested_or_echoed_verdict_is_taken_for_the_judges(drawn, form, random):
    task, own, asides = drawn
    parts = [form.format(own.name), *asides]
    random.shuffle(parts)
    assert read(random.choice(["\n", "\n\n"]).join(parts), task) in (own.value, None)


@given(verdicts_among_others(), st.booleans(), st.sampled_from([None, 2]))
def test_a_top_level_field_decides_whatever_the_object_nests(drawn, last, indent):
    task, own, asides = drawn
    nested = [{"verdict": option.name} for option in task.criterion().scale.options]
    fields = [("verdict", own.name), ("claims", nested), ("reason", " ".join(asides))]
    reply = json.dumps(dict(reversed(fields) if last else fields), indent=indent)
    verdict, at = read_verdict(reply, Terms(task))
    assert verdict == own.value
    assert json.loads(reply[:at] + 'here"}')["verdict"] == "here"


@pytest.mark.parametrize(
    ("task", "verdict", "chances", "expected"),
    [
        (QA, "correct", {" correct": 0.5, " Correct": 0.1, " in": 0.2, "!": 0.2}, [0.75, 0.25, 0]),
        (QA, "correct", {" correct": 0.1, " Sure": 0.9}, None),
        (QA, "incorrect", {" not": 0.6, " correct": 0.4}, None),
        (grades(1, 3), 2, {"2": 0.5, "3": 0.5}, [0, 0.5, 0.5]),
        (grades(1, 10), 10, {"1": 0.6, "9": 0.4}, None),
        (classes("very good", "very bad"), "very bad", {"very": 1.0}, None),
    ],
)
def test_chances_come_only_from_a_token_that_tells_the_options_apart(
    task, verdict, chances, expected
):
    logprobs = {text: math.log(chance) for text, chance in chances.items()}
    token = Token(*next(iter(logprobs.items())), logprobs)
    got = Terms(task).chances(verdict, [token], int(token.text.startswith(" ")))
    assert got is None if expected is None else got == pytest.approx(expected)

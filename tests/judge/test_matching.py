"""Signs, points, symbols, powers and the letter A, in each labeler that matches words."""

import pytest

from judge import Case, make_labeler
from judge.short_answers.local_judge import apply_rules
from study import Answer, Question, StoredLabeler, Verdict

SAME = [
    ("**-5**", "-5"),
    ("`−5`", "-5"),
    ("–5", "-5"),
    ("-$40", "$-40"),
    (".25", "0.25"),
    ("-.5", "-0.50"),
    ("$29.00", "29"),
    ("$1,000.50", "1000.5"),
    ("40 €", "€40"),
    ("١٩٤٥", "1945"),
    ("１９４５", "1945"),
    ("10²", "10^2"),
    ("10⁻³", "10^-3"),
    ("1½", "1 1/2"),
    ("5 km²", "5 km2"),
    ("H₂O", "H2O"),
    ("O−", "o-"),
    ("x<3", "x < 3"),
    ("x ≤ 3", "x <= 3"),
    ("(A)", "A"),
    ("Vitamin A Deficiency", "vitamin a deficiency"),
    ("Once Upon A Time", "once upon a time"),
    ("A dog", "dog"),
    ("> Paris", "Paris"),
    ("-Paris", "Paris"),
    ("*A*", "A"),
    ("F♯", "F#"),
    ("negative 5", "-5"),
    ("1E+03", "1e3"),
    ("1\u202f000", "1000"),
    ("x + y", "x+y"),
    ("- 5", "5"),
    ("1914-1918", "1914–1918"),
]
CONTAINED = [
    ("A. lead", "A"),
    ("The answer is A because lead is denser.", "A"),
    ("**A** is heavier", "A"),
    ("Vitamin A helps the eyes", "vitamin A"),
    ("So x=-5.", "-5"),
    ("On 1/2/2000", "2000"),
    ("It must be ≥ 7.", ">= 7"),
    ("It is 7, and so > 5.", "7"),
    ("In the 2017/18 season", "2017"),
]
OTHER = [
    ("**-5**", "5"),
    ("x=-5", "5"),
    ("5", "-5"),
    ("-$40", "$40"),
    ("€40", "$40"),
    ("40%", "$40"),
    (".25", "25"),
    ("$.25", "25"),
    ("100", "10.0"),
    ("O+", "O-"),
    ("A+", "A-"),
    ("AB-", "AB+"),
    ("x > 3", "x < 3"),
    ("x ≥ 3", "x > 3"),
    ("x ≠ 3", "x = 3"),
    ("10²", "102"),
    ("10²", "10"),
    ("1½", "11/2"),
    ("1½", "1/2"),
    ("3/4", "3"),
    ("\u20115", "5"),
    ("It is minus 5", "5"),
    ("F♯", "F"),
    ("B♭", "B"),
    ("A*", "A"),
    ("5e4", "5e-4"),
    ("x-y", "x+y"),
    ("-x", "x"),
    ("-√2", "√2"),
    ("-∞", "∞"),
    ("2π", "2"),
    ("≥ 7", "7"),
    ("It is >= 7.", "7"),
    ("pH < 7", "7"),
    ("x ⩽ -7", "-7"),
    ("7 < x", "7"),
    ("≠ 7 days", "7 days"),
]


def verdicts(answer, reference, question="Which?"):
    """Those of exact match, containment and the local judge's rules."""
    case = Case("a", question, [reference], answer)
    metrics = [
        next(make_labeler(x).label([case]))[0].verdict for x in ("exact-match", "containment")
    ]
    ruling = apply_rules(case)
    return [*metrics, ruling[0] if isinstance(ruling, tuple) else "left to the model"]


@pytest.mark.parametrize(("answer", "reference"), SAME)
def test_another_spelling_matches(answer, reference):
    assert verdicts(answer, reference) == ["correct"] * 3


@pytest.mark.parametrize(("answer", "reference"), CONTAINED)
def test_an_answer_that_says_more_contains_its_reference(answer, reference):
    assert verdicts(answer, reference) == ["incorrect", "correct", "correct"]


@pytest.mark.parametrize(("answer", "reference"), OTHER)
def test_another_sign_point_or_symbol_is_another_answer(answer, reference):
    assert verdicts(answer, reference) == ["incorrect"] * 3


def test_the_letter_a_is_no_article():
    assert verdicts("B. tin", "B", "Which is lighter? A. lead B. tin")[1:] == ["correct"] * 2
    for answer, reference in [("B minor", "A minor"), ("vitamin D loss", "vitamin A loss")]:
        assert verdicts(answer, reference)[1] == "incorrect"


@pytest.mark.parametrize("spec", ["exact-match", "local"])
def test_a_labeler_stored_with_older_rules_goes_on_with_a_warning(study, cli, spec):
    asked = Question("q", "What is 8 minus 3?", ("5",))
    study.answers.add([Answer(id_, asked, "**-5**") for id_ in ("old", "new")])
    now = make_labeler(spec)
    released = {key: value for key, value in now.settings.items() if key != "rules"}
    released |= {"rules": 1} if spec == "local" else {}
    study.verdicts.add_labeler(StoredLabeler(spec, now.kind, released))
    study.verdicts.add(spec, [Verdict("old", "correct")])
    words = ("label", study.folder, "--with", spec)
    assert "have been corrected" in cli(*words).stderr
    assert "--name" in cli(*words, "--threshold", 0.9, status=2).stderr
    cli(*words, "--name", "again")
    assert study.verdicts.table()["verdict"].tolist() == ["correct", *["incorrect"] * 3]

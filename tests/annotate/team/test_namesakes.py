"""No command makes a second `bob`, who would give one person two votes."""

import pytest

import annotate
from study import Label, UserError, team
from tests.support.label_studio import fill, labels_of


@pytest.fixture
def run(study, cli, tmp_path):
    """Run an `annotate` command, in which NAME.csv is a file with a label by NAME."""
    first, second, *_ = fill(study)

    def command(name, *words, status=0):
        for word in (each for each in words if each.endswith(".csv")):
            row = f"{first if word == 'ada.csv' else second},{word[:-4]},correct"
            (tmp_path / word).write_text(f"id,annotator,label\n{row}\n")
        words = [tmp_path / each if each.endswith(".csv") else each for each in words]
        return cli("annotate", name, study.folder, *words, status=status).stderr

    command("import", "ada.csv")
    command("add", "cy")
    return command


def state(study):
    return labels_of(study), team.members(study), study.labels.annotators()


@pytest.mark.parametrize("first", [("import", "bob.csv"), ("add", "bob")], ids=["file", "team"])
@pytest.mark.parametrize(
    "second",
    [
        ("withdraw", "ada", "--to", "Bob"),
        ("withdraw", "ada", "--to", "bob "),
        ("import", "BOB.csv"),
        ("import", "dee.csv", "--annotator", "Bob"),
        ("import", "dee.csv", "--rename", "dee=Bob"),
        ("add", "Bob"),
        ("add", "B.O.B=bob@example.org"),
        ("replace", "cy", "Bob"),
        ("sheets", "--annotators", "dee,Bob"),
        ("adjudicate", "--adjudicator", "Bob"),
        ("replay", "Bob.csv", "--source", "human"),
    ],
    ids=" ".join,
)
def test_a_second_spelling_is_refused(study, run, first, second):
    run(*first)
    before = state(study)
    assert "and 'bob' look like one annotator" in run(*second, status=2)
    assert state(study) == before


@pytest.mark.parametrize(
    "words", [("import", "d-e.csv", "D E.csv"), ("sheets", "--annotators", "d-e,D E")]
)
def test_two_spellings_in_one_command_are_refused(study, run, words):
    before = state(study)
    assert "'D E' and 'd-e' look like one annotator" in run(*words, status=2)
    assert state(study) == before


def test_labels_that_are_replayed_from_python_make_no_namesake(study, run):
    label = Label(study.sample.drawn()["id"][0], "Ada", "correct")
    with pytest.raises(UserError, match="'Ada' and 'ada' look like one"):
        annotate.replay(study, [label], source="human")


@pytest.mark.parametrize(
    "back", [("import", "ada.csv"), ("add", "ada"), ("withdraw", "ada", "--source", "human")]
)
def test_a_name_can_be_respelt_and_the_old_spelling_then_stays_away(study, run, back):
    run("withdraw", "ada", "--to", "Ada")
    assert "'ada' and 'Ada' look like one annotator" in run(*back, status=2)
    assert [name for name, _ in labels_of(study)] == ["Ada"]

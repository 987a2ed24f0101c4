"""Random sequences of commands, against a model that knows what everyone was shown.

The model compares texts, and shares no code with the study. The labels are simulated.
"""

import csv
import io
import json
import random
import shutil
import tempfile
from collections import defaultdict
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from typer.testing import CliRunner

from analysis.audit import Audit
from analysis.context import Options
from analysis.data import StudyData
from labelaudit.cli import app
from study import Study
from study.exporting import export_table

PEOPLE = st.sampled_from(["ada", "bob"])
CHANCE = st.randoms(use_true_random=True)
SCALES = [("pass", "fail"), ("good", "fair", "bad")]


@pytest.fixture(autouse=True)
def commands_built_once(monkeypatch):
    """typer would build them anew for each call, which takes as long as most of them."""
    monkeypatch.setattr("typer.testing._get_command", cache(typer.main.get_command))


class Said(NamedTuple):
    """A label, or with None a skip, and what its annotator had in front of them."""

    annotator: str
    id: str
    criterion: str
    label: str | None
    text: str
    wording: tuple


class Model:
    def __init__(self):
        self.texts, self.criteria = {}, {"quality": ("First", SCALES[0])}
        self.equal = {}
        """Leads from a text or a wording to one that was declared to mean the same."""
        self.said, self.withdrawn, self.history = [], defaultdict(list), set()
        self.sealed, self.hidden, self.visible = set(), [], []
        self.could_copy = defaultdict(set)
        """By judge: the labels that were visible when its verdict on their answer came."""
        self.blind = set()
        """The judges whose verdicts all came before any label was visible."""

    def meaning(self, *thing):
        return self.meaning(*self.equal[thing]) if thing in self.equal else thing

    def declare_equal(self, one, other):
        if self.meaning(*one) != self.meaning(*other):
            self.equal[self.meaning(*one)] = self.meaning(*other)

    def stands(self, said):
        asked, text = self.criteria.get(said.criterion), self.texts[said.id]
        return self.meaning(said.id, said.text) == self.meaning(said.id, text) and self.meaning(
            said.criterion, said.wording
        ) == self.meaning(said.criterion, asked)

    def hear(self, said):
        self.said.append(said)
        if said.label:
            self.history.add(said[:4])
            (self.hidden if said.id in self.sealed else self.visible).append(said)

    def open_holdout(self):
        self.visible += self.hidden
        self.sealed, self.hidden = set(), []

    def counting(self):
        return {x[:3]: x.label for x in self.said if x.label and self.stands(x)}


class Sequences(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.numbers, self.model = Path(tempfile.mkdtemp()), count(), Model()
        self.folder, self.sheets, self.files = self.home / "study", [], []
        self.judges, self.excluded, self.sampled, self.events = set(), set(), [], []

    def run(self, *words, refusal=None):
        """Whether the command went through. It may fail only with the `refusal` that is named."""
        at = 2 if words[0] == "annotate" else 1
        given = [*map(str, words[:at]), str(self.folder), *map(str, words[at:])]
        self.result = result = CliRunner().invoke(app, given, catch_exceptions=False)
        refused = result.exit_code == 2 and refusal and refusal in result.stderr
        assert result.exit_code == 0 or refused, result.output
        return not refused

    def write(self, rows):
        with (file := self.home / f"{next(self.numbers)}.csv").open("w", newline="") as out:
            writer = csv.DictWriter(out, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return file

    def some(self, chance, ids=None):
        ids = sorted(ids or self.model.texts)
        return chance.sample(ids, chance.randint(1, len(ids)))

    def draw(self, *flags, refusal=None):
        if self.run("sample", *flags, refusal=refusal):
            with Study.open(self.folder) as study:
                self.sampled = study.sample.drawn()["id"].tolist()
                self.model.sealed = study.sample.sealed_ids()

    @initialize(chance=CHANCE, sealing=st.booleans())
    def begin(self, chance, sealing):
        self.import_answers("--task", self.task_file(), size=10)
        self.judge(chance, "early", blank=chance.random() < 0.3)
        if sealing:
            self.draw("--n", 6, "--holdout", 0.4, "--against", "none")

    def task_file(self):
        entries = (
            f'[[criteria]]\nname = "{name}"\nrubric = "{rubric}"\n'
            f'classes = {json.dumps(classes)}\nflag = ["{classes[-1]}"]\n'
            for name, (rubric, classes) in self.model.criteria.items()
        )
        (file := self.home / "task.toml").write_text("".join(entries))
        return file

    @rule()
    def import_answers(self, *flags, size=4):
        new = {f"a{n}": f"Answer a{n}, draft 0" for n in (next(self.numbers) for _ in range(size))}
        self.run("import", self.write([{"id": k, "answer": x} for k, x in new.items()]), *flags)
        self.model.texts |= new

    @rule(chance=CHANCE, keep=st.booleans())
    def replace(self, chance, keep):
        new = {id_: f"Answer {id_}, draft {chance.randrange(3)}" for id_ in self.some(chance)}
        file = self.write([{"id": id_, "answer": text} for id_, text in new.items()])
        self.run("import", file, "--replace", *["--keep-labels"] * keep)
        for id_, text in new.items():
            if keep:
                self.model.declare_equal((id_, text), (id_, self.model.texts[id_]))
            elif text != self.model.texts[id_]:  # Its verdicts go.
                for labels in self.model.could_copy.values():
                    labels -= {each for each in labels if each.id == id_}
        self.model.texts |= new

    @rule(chance=CHANCE, what=st.sampled_from(["rubric", "reword", "scale", "add or remove"]))
    def change_task(self, chance, what):
        model, name = self.model, chance.choice(sorted(self.model.criteria))
        rubric, classes = before = model.criteria[name]
        if what == "add or remove" and len(model.criteria) > 1:
            del model.criteria[name]
        elif what == "add or remove":
            other = "tone" if name == "quality" else "quality"
            model.criteria = dict(chance.sample([(name, before), (other, ("First", SCALES[0]))], 2))
        elif what == "scale":
            model.criteria[name] = rubric, SCALES[classes == SCALES[0]]
        else:
            model.criteria[name] = chance.choice(["First", "Second", "Third"]), classes
        if what == "reword":
            model.declare_equal((name, model.criteria[name]), (name, before))
        self.run("task", self.task_file(), *["--keep-labels"] * (what == "reword"))
        for labels in model.could_copy.values():  # Verdicts off the scale go.
            labels -= {
                x for x in labels if x.wording[1] != model.criteria.get(x.criterion, "--")[1]
            }

    @rule(chance=CHANCE, name=st.sampled_from(["early", "other"]), blank=st.booleans())
    def judge(self, chance, name, blank=False):
        """A new judge, further verdicts, blanks filled in or verdicts corrected."""
        model, criterion = self.model, chance.choice(sorted(self.model.criteria))
        classes = model.criteria[criterion][1]
        given = {id_: "" if blank else chance.choice(classes) for id_ in self.some(chance)}
        before = self.verdicts(name, criterion)
        file = self.write([{"id": id_, "said": verdict} for id_, verdict in given.items()])
        self.run("import", file, "--verdicts", f"{name}.{criterion}=said", "--replace")
        if name not in self.judges:
            model.blind.add(name)
        if model.visible:
            model.blind.discard(name)
        self.judges.add(name)
        news = {id_ for id_, verdict in given.items() if verdict and verdict != before.get(id_)}
        model.could_copy[name] -= {
            x for x in model.could_copy[name] if x.criterion == criterion and given.get(x.id) == ""
        }
        model.could_copy[name] |= {
            x
            for x in model.visible
            if x.id in news and x.criterion == criterion and model.stands(x)
        }

    def verdicts(self, name, criterion):
        if name not in self.judges:
            return {}
        with Study.open(self.folder) as study:
            found = study.verdicts.of(name, self.model.texts, criterion)
        return {id_: verdict for (id_, _), verdict in found.items()}

    @precondition(lambda self: self.judges)
    @rule(chance=CHANCE)
    def retire(self, chance):
        self.run("retire", name := chance.choice(sorted(self.judges)))
        self.judges.remove(name)
        self.model.could_copy.pop(name, None)
        self.model.blind.discard(name)

    @rule(chance=CHANCE)
    def exclude_or_put_back(self, chance):
        if self.excluded:
            self.run("exclude", self.excluded.pop(), "--undo")
        elif self.run("exclude", id_ := self.some(chance)[0], refusal="weights rest on it"):
            self.excluded.add(id_)

    @rule(seed=st.integers(0, 3), holdout=st.sampled_from([0, 0.4]))
    def sample(self, seed, holdout):
        flags = ("--n", 6, "--seed", seed, "--holdout", holdout, "--against", "none")
        self.draw(*flags, refusal="--add N" if self.sampled else None)

    @precondition(lambda self: self.sampled)
    @rule(sealing=st.booleans())
    def top_up(self, sealing):
        self.draw("--add", 2, *["--holdout", 1] * sealing, refusal="Cannot add")

    @precondition(lambda self: self.sampled)
    @rule()
    def wave(self):
        with Study.open(self.folder) as study:
            size = study.answers.count(in_frame=True) - len(study.sample.frame())
        flags = ("--wave", f"w{next(self.numbers)}", "--judge", "none", "--against", "none")
        self.draw("--extend", max(size, 1), *flags, refusal=None if size else "No answer has come")

    @precondition(lambda self: self.sampled)
    @rule()
    def close(self):
        self.run("sample", "--close")

    @precondition(lambda self: self.model.sealed)
    @rule(by_export=st.booleans())
    def unseal(self, by_export):
        shows = any(each.id in self.model.sealed for each in self.model.hidden)
        self.run(*(("export", "history", "--with-sealed") if by_export else ("sample", "--unseal")))
        with Study.open(self.folder) as study:
            opened = not study.sample.sealed_ids()
        assert opened or (by_export and not shows)
        if opened:
            self.model.open_holdout()

    @precondition(lambda self: self.sampled)
    @rule(name=PEOPLE)
    def hand_out(self, name):
        out = self.home / str(next(self.numbers))
        self.run("annotate", "add", name)
        self.run("annotate", "sheets", "--annotators", name, "--format", "csv", "--out", out)
        for sheet in out.glob("*.csv"):
            rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
            self.sheets.append((name, rows, dict(self.model.criteria)))

    @precondition(lambda self: self.sheets)
    @rule(chance=CHANCE)
    def return_sheet(self, chance, skips=0.2):
        name, rows, criteria = self.sheets.pop(chance.randrange(len(self.sheets)))
        for row in rows:
            skip, id_ = chance.random() < skips, row["answer"].split()[1].rstrip(",")
            for criterion, wording in criteria.items():
                label = None if skip else chance.choice(wording[1])
                row[criterion if len(criteria) > 1 else "label"] = label or "skip"
                self.model.hear(Said(name, id_, criterion, label, row["answer"], wording))
            row["note"] = f"Sheet {next(self.numbers)}"  # A sheet that was read before is no news.
        self.run("annotate", "import", self.write(rows))
        self.model.withdrawn.pop(name, None)

    @rule(chance=CHANCE, name=PEOPLE)
    def label_by_id(self, chance, name):
        model, rows, heard = self.model, [], []
        for id_ in self.some(chance):
            for criterion, wording in model.criteria.items():
                said = Said(
                    name, id_, criterion, chance.choice(wording[1]), model.texts[id_], wording
                )
                rows.append(dict(zip(Said._fields[:4], said, strict=False)))
                heard.append(said)
        noted = [row | {"note": f"File {next(self.numbers)}"} for row in rows]
        self.run("annotate", "import", self.write(noted), "--relabelled")
        for said in heard:
            model.hear(said)
        model.withdrawn.pop(name, None)
        self.files.append((rows, heard))

    def outdated_files(self):
        """Those that can still be read, though none of their labels stands."""
        model = self.model
        return [
            rows
            for rows, heard in self.files
            if all(x in model.said and not model.stands(x) for x in heard)
            if all(x.label in model.criteria.get(x.criterion, "--")[1] for x in heard)
        ]

    @precondition(outdated_files)
    @rule(chance=CHANCE)
    def import_an_old_file_again(self, chance):
        """On a copy, since it may undo edits of labels that are outdated as well."""
        rows, folder = chance.choice(self.outdated_files()), self.folder
        self.folder = shutil.copytree(folder, self.home / str(next(self.numbers)))
        self.run("annotate", "import", self.write([row | {"note": "Again"} for row in rows]))
        self.the_labels_that_count_are_those_on_the_present_versions()
        self.folder = folder

    @rule(name=PEOPLE, moving=st.booleans())
    def withdraw(self, name, moving):
        model, heir = self.model, f"heir{next(self.numbers)}"
        if not self.run("annotate", "withdraw", name, *["--to", heir] * moving, refusal="no annot"):
            return
        model.withdrawn[name] += [each for each in model.said if each.annotator == name]
        model.said = [each for each in model.said if each.annotator != name]
        if moving:
            model.said += [each._replace(annotator=heir) for each in model.withdrawn[name]]

    @invariant()
    def the_labels_that_count_are_those_on_the_present_versions(self):
        with Study.open(self.folder) as study:
            labels = study.labels.current().dropna(subset="label")
        found = labels.set_index(["annotator", "id", "criterion"])["label"].to_dict()
        assert found == self.model.counting()

    @invariant()
    def no_label_leaves_the_history_and_no_sealed_one_is_exported(self):
        with Study.open(self.folder) as study:
            history, exported = study.labels.history(), export_table(study, "history")
        events = list(
            history[["annotator", "id", "criterion", "label"]].fillna("").itertuples(False)
        )
        assert events[: len(self.events)] == self.events
        assert self.model.history <= set(events)
        assert self.model.sealed.isdisjoint(exported["id"])
        self.events = events

    @invariant()
    def no_judge_is_tested_on_a_label_that_it_could_have_copied(self):
        with Study.open(self.folder) as study:
            data = StudyData.read(study)
        for criterion in self.model.criteria:
            context = Audit(data, Options(criterion=criterion)).context
            basis, late, ids = context.basis, context.late, data.answers["id"].to_numpy()
            assert self.model.blind.isdisjoint(late)
            for name, labels in self.model.could_copy.items():
                tested = [row for row in basis.evidence.rows if name not in late or late[name][row]]
                copied = {x.id for x in labels if x.criterion == criterion and self.model.stands(x)}
                assert copied.isdisjoint(ids[tested]), name

    def teardown(self):
        try:
            if self.folder.exists():
                self.finish()
        finally:
            shutil.rmtree(self.home)

    def finish(self):
        """No state is a dead end: every answer can be reached, and the round can be finished."""
        self.wave() if self.sampled else self.sample(0, 0)
        self.run("sample", "--reopen")
        self.sheets, chance = [], random.Random(0)
        for name in ("ada", "bob"):
            self.hand_out(name)
        while self.sheets:
            self.return_sheet(chance, skips=0)
        self.run("status", "--format", "json")
        facts = json.loads(self.result.stdout)["study"]
        assert (facts["outside_frame"], facts["awaiting_votes"]) == (0, 0)
        assert facts["labelled"] == facts["sampled"]
        self.run("report")


TestSequences = Sequences.TestCase
TestSequences.settings = settings(
    max_examples=int(__import__("os").environ.get("SEQ", 10)),
    stateful_step_count=25,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
)

"""Random sequences of commands, against a model that knows what everyone was shown.

The model compares texts, and shares no code with the study. The labels are simulated.
"""

import csv
import io
import json
import random
import shutil
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from itertools import count
from typing import NamedTuple

import pytest
import typer
from typer.testing import CliRunner

from analysis.audit import Audit
from analysis.evidence.data import StudyData
from analysis.evidence.options import Options
from labelaudit.cli import app
from study import Study
from study.exporting import export_table
from tests.support.stored import verdicts_of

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
        self.moved = set()
        """Those whose withdrawn labels count under another name."""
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


class Sequence:
    """Each step runs a command with random arguments, and tells the model what it did."""

    def __init__(self, home, seed):
        self.home, self.chance = home, random.Random(seed)
        self.numbers, self.model = count(), Model()
        self.folder, self.sheets, self.files = self.home / "study", [], []
        self.judges, self.excluded, self.sampled, self.events = set(), set(), [], []

    def run(self, *words, refusal=None):
        """Whether the command went through. It may fail only with the `refusal` that is named."""
        at = 2 if words[0] == "annotate" else 1
        given = [*map(str, words[:at]), str(self.folder), *map(str, words[at:])]
        self.result = result = CliRunner().invoke(app, given, catch_exceptions=False)
        refused = result.exit_code == 2 and refusal and refusal in result.stderr
        print(*given)  # Shown if the test fails.
        assert result.exit_code == 0 or refused, result.output
        return not refused

    def write(self, rows):
        with (file := self.home / f"{next(self.numbers)}.csv").open("w", newline="") as out:
            writer = csv.DictWriter(out, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return file

    def some(self):
        ids = sorted(self.model.texts)
        return self.chance.sample(ids, self.chance.randint(1, len(ids)))

    def maybe(self, share=0.5):
        return self.chance.random() < share

    def person(self):
        return self.chance.choice(["ada", "bob"])

    def step(self):
        """One of the steps that the state allows, by these weights."""
        sampled = bool(self.sampled)
        weights = {
            self.import_answers: 1,
            self.replace: 4,
            self.change_task: 3,
            self.judge: 5,
            self.retire: 0.5 * bool(self.judges),
            self.exclude_or_put_back: 2,
            self.sample: 0.5 if sampled else 8,
            self.top_up: sampled,
            self.wave: sampled,
            self.close: 0.5 * sampled,
            self.unseal: bool(self.model.sealed),
            self.hand_out: 3 * sampled,
            self.return_sheet: 3 * bool(self.sheets),
            self.label_by_id: 3,
            self.import_an_old_file_again: 4 * bool(self.outdated_files()),
            self.change_and_change_back: 1,
            self.replace_and_put_back: 2 * bool(self.model.visible and self.judges),
            self.withdraw: 2 * bool(self.model.history),
        }
        [step] = self.chance.choices(list(weights), list(weights.values()))
        step()

    def draw(self, *flags, refusal=None):
        if self.run("sample", *flags, refusal=refusal):
            with Study.open(self.folder) as study:
                self.sampled = study.sample.drawn()["id"].tolist()
                self.model.sealed = study.sample.sealed_ids()

    def begin(self):
        self.import_answers("--task", self.task_file(), size=10)
        self.judge()

    def task_file(self):
        entries = (
            f'[[criteria]]\nname = "{name}"\nrubric = "{rubric}"\n'
            f'classes = {json.dumps(classes)}\nflag = ["{classes[-1]}"]\n'
            for name, (rubric, classes) in self.model.criteria.items()
        )
        (file := self.home / "task.toml").write_text("".join(entries))
        return file

    def import_answers(self, *flags, size=4):
        new = {f"a{n}": f"Answer a{n}, draft 0" for n in (next(self.numbers) for _ in range(size))}
        self.run("import", self.write([{"id": k, "answer": x} for k, x in new.items()]), *flags)
        self.model.texts |= new

    def replace(self):
        keep = self.maybe(0.4)
        new = {id_: f"Answer {id_}, draft {self.chance.randrange(3)}" for id_ in self.some()}
        file = self.write([{"id": id_, "answer": text} for id_, text in new.items()])
        self.run("import", file, "--replace", *["--keep-labels"] * keep)
        for id_, text in new.items():
            if keep:
                self.model.declare_equal((id_, text), (id_, self.model.texts[id_]))
            elif text != self.model.texts[id_]:  # Its verdicts go.
                for labels in self.model.could_copy.values():
                    labels -= {each for each in labels if each.id == id_}
        self.model.texts |= new

    def change_task(self):
        what = self.chance.choice(["rubric", "reword", "scale", "add or remove"])
        model, name = self.model, self.chance.choice(sorted(self.model.criteria))
        rubric, classes = before = model.criteria[name]
        if what == "add or remove" and len(model.criteria) > 1:
            del model.criteria[name]
        elif what == "add or remove":
            other = "tone" if name == "quality" else "quality"
            model.criteria = dict(
                self.chance.sample([(name, before), (other, ("First", SCALES[0]))], 2)
            )
        elif what == "scale":
            model.criteria[name] = rubric, SCALES[classes == SCALES[0]]
        else:
            model.criteria[name] = self.chance.choice(["First", "Second", "Third"]), classes
        if what == "reword":
            model.declare_equal((name, model.criteria[name]), (name, before))
        self.run("task", self.task_file(), *["--keep-labels"] * (what == "reword"))
        for labels in model.could_copy.values():  # Verdicts off the scale go.
            labels -= {
                x for x in labels if x.wording[1] != model.criteria.get(x.criterion, "--")[1]
            }

    def judge(self):
        """A new judge, further verdicts, blanks filled in or verdicts corrected."""
        name, blank = self.chance.choice(["one", "two", "three"]), self.maybe(0.3)
        model, criterion = self.model, self.chance.choice(sorted(self.model.criteria))
        classes = model.criteria[criterion][1]
        given = {id_: "" if blank else self.chance.choice(classes) for id_ in self.some()}
        before = self.verdicts(name, criterion)
        if self.maybe():  # Only what it lacks, which corrects nothing.
            given = {id_: before.get(id_) or verdict for id_, verdict in given.items()}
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
            found = verdicts_of(study, name, self.model.texts, criterion)
        return {id_: verdict for (id_, _), verdict in found.items()}

    def retire(self):
        self.run("retire", name := self.chance.choice(sorted(self.judges)))
        self.judges.remove(name)
        self.model.could_copy.pop(name, None)
        self.model.blind.discard(name)

    def exclude_or_put_back(self):
        if self.excluded:
            self.run("exclude", self.excluded.pop(), "--undo")
        elif self.run("exclude", id_ := self.some()[0], refusal="weights rest on it"):
            self.excluded.add(id_)

    def sample(self):
        seed, holdout = self.chance.randrange(3), self.chance.choice([0, 0.4, 0.4])
        flags = ("--n", 8, "--seed", seed, "--holdout", holdout, "--against", "none")
        self.draw(*flags, refusal="--add N" if self.sampled else None)

    def top_up(self):
        self.draw("--add", 2, *["--holdout", 1] * self.maybe(), refusal="Cannot add")

    def wave(self):
        with Study.open(self.folder) as study:
            frame = study.sample.frozen()
            size = study.answers.count(in_frame=True) - (len(frame.rows) if frame else 0)
        flags = ("--wave", f"w{next(self.numbers)}", "--judge", "none", "--against", "none")
        self.draw("--extend", max(size, 1), *flags, refusal=None if size else "No answer has come")

    def close(self):
        self.run("sample", "--close")

    def unseal(self):
        by_export = self.maybe()
        shows = any(each.id in self.model.sealed for each in self.model.hidden)
        self.run(*(("export", "history", "--with-sealed") if by_export else ("sample", "--unseal")))
        with Study.open(self.folder) as study:
            opened = not study.sample.sealed_ids()
        assert opened or (by_export and not shows)
        if opened:
            self.model.open_holdout()

    def hand_out(self, name=None):
        name, out = name or self.person(), self.home / str(next(self.numbers))
        self.run("annotate", "add", name)
        self.run("annotate", "sheets", "--annotators", name, "--format", "csv", "--out", out)
        for sheet in out.glob("*.csv"):
            rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
            self.sheets.append((name, rows, dict(self.model.criteria)))

    def return_sheet(self, skips=0.2):
        name, rows, criteria = self.sheets.pop(self.chance.randrange(len(self.sheets)))
        heard = []
        for row in rows:
            skip, id_ = self.chance.random() < skips, row["answer"].split()[1].rstrip(",")
            for criterion, wording in criteria.items():
                label = None if skip else self.chance.choice(wording[1])
                row[criterion if len(criteria) > 1 else "label"] = label or "skip"
                heard.append(Said(name, id_, criterion, label, row["answer"], wording))
            row["note"] = f"Sheet {next(self.numbers)}"  # A sheet that was read before is no news.
        # By chance, a short sheet can repeat labels that were moved.
        if self.run("annotate", "import", file := self.write(rows), refusal="count twice"):
            self.heard(name, heard)
        elif not skips:
            self.run("annotate", "import", file, "--relabelled")

    def heard(self, name, labels):
        for said in labels:
            self.model.hear(said)
        self.model.withdrawn.pop(name, None)
        self.model.moved.discard(name)

    def change_and_change_back(self):
        """Three files of one row, with rising times."""
        model, name, id_ = self.model, f"timed{next(self.numbers)}", self.some()[0]
        criterion, wording = self.chance.choice(sorted(model.criteria.items()))
        for label in (wording[1][0], wording[1][1], wording[1][0]):
            said = Said(name, id_, criterion, label, model.texts[id_], wording)
            row = dict(zip(Said._fields[:4], said, strict=False))
            self.run("annotate", "import", self.write([row | {"updated_at": datetime.now(UTC)}]))
            model.hear(said)

    def replace_and_put_back(self):
        """On a copy: other texts, then the first ones with their verdicts, make no judge late."""
        folder, ids, before = self.folder, self.some(), self.seen()
        given = {(x, y): self.verdicts(x, y) for x in self.judges for y in self.model.criteria}
        self.folder = shutil.copytree(folder, self.home / str(next(self.numbers)))
        for texts in ({id_: f"Another {id_}" for id_ in ids}, self.model.texts):
            self.run(
                "import", self.write([{"id": x, "answer": texts[x]} for x in ids]), "--replace"
            )
        for (name, criterion), verdicts in sorted(given.items()):
            if rows := [{"id": id_, "said": verdicts[id_]} for id_ in ids if id_ in verdicts]:
                self.run("import", self.write(rows), "--verdicts", f"{name}.{criterion}=said")
        assert self.seen() <= before
        self.the_labels_that_count_are_those_on_the_present_versions()
        self.folder = folder

    def seen(self):
        with Study.open(self.folder) as study:
            seen = {each: study.leakage.seen(each) for each in self.model.criteria}
        return {(x, name, row) for x in seen for name, rows in seen[x].items() for row in rows}

    def label_by_id(self):
        model, name, rows, heard = self.model, self.person(), [], []
        for id_ in self.some():
            for criterion, wording in model.criteria.items():
                said = Said(
                    name, id_, criterion, self.chance.choice(wording[1]), model.texts[id_], wording
                )
                rows.append(dict(zip(Said._fields[:4], said, strict=False)))
                heard.append(said)
        noted = [row | {"note": f"File {next(self.numbers)}"} for row in rows]
        self.run("annotate", "import", self.write(noted), "--relabelled")
        self.heard(name, heard)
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

    def import_an_old_file_again(self):
        """On a copy, since it may undo edits of labels that are outdated as well."""
        rows, folder = self.chance.choice(self.outdated_files()), self.folder
        self.folder = shutil.copytree(folder, self.home / str(next(self.numbers)))
        flags = ["--rename", f"{rows[0]['annotator']}=eve"] * self.maybe()
        self.run("annotate", "import", self.write([x | {"note": "Again"} for x in rows]), *flags)
        self.the_labels_that_count_are_those_on_the_present_versions()
        self.folder = folder

    def withdraw(self):
        name, moving = self.person(), self.maybe()
        model, heir = self.model, f"heir{next(self.numbers)}"
        twice, flags = moving and name in model.moved, ["--to", heir] * moving
        if not self.run(
            "annotate", "withdraw", name, *flags, refusal="twice" if twice else "no ann"
        ):
            return
        assert not (twice and model.withdrawn[name])
        model.withdrawn[name] += [each for each in model.said if each.annotator == name]
        model.said = [each for each in model.said if each.annotator != name]
        if moving:
            model.moved.add(name)
            model.said += [each._replace(annotator=heir) for each in model.withdrawn[name]]

    def the_labels_that_count_are_those_on_the_present_versions(self):
        with Study.open(self.folder) as study:
            labels = study.labels.current().dropna(subset="label")
        found = labels.set_index(["annotator", "id", "criterion"])["label"].to_dict()
        assert found == self.model.counting()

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

    def no_judge_is_tested_on_a_label_that_it_could_have_copied(self):
        with Study.open(self.folder) as study:
            data = StudyData.read(study)
        for criterion in self.model.criteria:
            context = Audit(data, Options(criterion=criterion)).context
            gold, late, ids = context.gold, context.leakage.late, data.answers["id"].to_numpy()
            assert self.model.blind.isdisjoint(late)
            for name, labels in self.model.could_copy.items():
                tested = [row for row in gold.evidence.rows if name not in late or late[name][row]]
                copied = {x.id for x in labels if x.criterion == criterion and self.model.stands(x)}
                assert copied.isdisjoint(ids[tested]), name

    def finish(self):
        """No state is a dead end: every answer can be reached, and the round can be finished."""
        self.wave() if self.sampled else self.sample()
        self.run("sample", "--reopen")
        self.sheets = []
        for name in ("ada", "bob"):
            self.hand_out(name)
        while self.sheets:
            self.return_sheet(skips=0)
        self.run("status", "--format", "json")
        facts = json.loads(self.result.stdout)["study"]
        assert (facts["outside_frame"], facts["awaiting_votes"]) == (0, 0)
        assert facts["labelled"] == facts["sampled"]
        self.run("report")


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_loses_misplaces_or_leaks_a_label(tmp_path, seed):
    sequence = Sequence(tmp_path, seed)
    sequence.begin()
    for _ in range(40):
        sequence.step()
        sequence.the_labels_that_count_are_those_on_the_present_versions()
        sequence.no_label_leaves_the_history_and_no_sealed_one_is_exported()
        sequence.no_judge_is_tested_on_a_label_that_it_could_have_copied()
    sequence.finish()

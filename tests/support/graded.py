"""A small study of the task pass-fail, worked through the commands. Its labels are simulated."""

import csv
from itertools import count

from study import Study

IDS = [f"a{n}" for n in range(20)]
TRUTH = {id_: "fail" if n % 3 == 0 else "pass" for n, id_ in enumerate(IDS)}
JUDGED = {id_: "fail" if n % 2 == 0 else "pass" for n, id_ in enumerate(IDS)}


class Graded:
    def __init__(self, cli, home):
        self._cli, self._home, self._numbers = cli, home, count()
        self.folder = home / "graded"
        rows = [{"id": x, "answer": f"Reply {x}", "judge": JUDGED[x]} for x in IDS]
        self.run("import", self.write(rows), "--task", "pass-fail", "--verdicts", "judge")

    def run(self, command, *words, status=0):
        return self._cli(*command.split(), self.folder, *words, status=status)

    def text_file(self, text, suffix=".txt"):
        (file := self._home / f"{next(self._numbers)}{suffix}").write_text(text, "utf-8")
        return file

    def write(self, rows):
        with (file := self.text_file("", ".csv")).open("w", newline="") as out:
            writer = csv.DictWriter(out, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return file

    def label(self, labels=TRUTH, *flags, name="ada", **columns):
        rows = [{"id": id_, "annotator": name, "label": x, **columns} for id_, x in labels.items()]
        return self.run("annotate import", self.write(rows), *flags)

    def judge(self, name, verdicts, *flags):
        rows = [{"id": id_, "said": verdict} for id_, verdict in verdicts.items()]
        return self.run("import", self.write(rows), "--verdicts", f"{name}=said", *flags)

    def replace(self, ids, *flags, text="Another reply {}"):
        rows = [{"id": id_, "answer": text.format(id_)} for id_ in ids]
        return self.run("import", self.write(rows), "--replace", *flags)

    def sheet(self, name="ada"):
        """The rows of a new sheet, with the answers' own ids to look the labels up by."""
        out = self._home / str(next(self._numbers))
        self.run("annotate sheets", "--annotators", name, "--format", "csv", "--out", out)
        if not (out / f"{name}.csv").exists():
            return {}
        with (out / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["answer"].split()[-1]: row for row in csv.DictReader(file)}

    def hand_in(self, sheet, *flags, **columns):
        filled = [row | {x: columns[x][id_] for x in columns} for id_, row in sheet.items()]
        return self.run("annotate import", self.write(filled), *flags)

    def read(self, what):
        with Study.open(self.folder) as study:
            return what(study)

    def counted(self, name="ada", criterion="quality"):
        labels = self.read(lambda study: study.labels.current())
        own = labels[(labels["annotator"] == name) & (labels["criterion"] == criterion)]
        return dict(zip(own["id"], own["label"], strict=True))

    def seen(self, labeler, criterion="quality"):
        return {IDS[row] for row in self.read(lambda study: study.leakage.seen(criterion))[labeler]}

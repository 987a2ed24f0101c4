"""Take annotating.png anew: `python -m docs.images.annotating`. The texts are invented."""

import tempfile
from pathlib import Path

import annotate
from annotate.sampling import draw_sample
from study import Answer, Question, Study
from study.task import Task
from tests.support.annotator import AtScreen
from tests.support.browser import browser_page

CONTEXT = [
    "Unopened items can be returned within 30 days of delivery, for a full refund.",
    "The buyer pays for return shipping, unless the item arrived damaged.",
    "Refunds go to the original means of payment, and take up to five working days.",
]
ANSWER = "You can return an unopened item within 30 days, and return shipping is always free."


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Study.open(Path(scratch), create=True) as study:
        study.set_task(Task.preset("faithfulness"))
        asked, fields = Question("q", "", ()), {"context": CONTEXT}
        study.answers.add([Answer(f"a{n}", asked, ANSWER, fields=fields) for n in range(30)])
        draw_sample(study, 30, judge="none")
        (login,) = annotate.up(study, ["annotator-a"])
        try:
            with browser_page(1100, 680) as page:
                screen = AtScreen(page, login)
                screen.sees_answer(ANSWER)
                screen.sees("0 of 30")
                screen.choose("2")
                page.screenshot(path=Path(__file__).with_suffix(".png"), animations="disabled")
        finally:
            annotate.down(study)


if __name__ == "__main__":
    main()

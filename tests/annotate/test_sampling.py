from math import sqrt

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import labelaudit
from annotate.sampling import declare_sample, draw_sample, top_up_sample
from study import UserError
from study.design.allocation import select
from study.design.cutting import declared_cells
from study.design.strata import Strata
from study.task import QA
from tests.support.graded import IDS, TRUTH
from tests.support.populations import add_answers, add_labels, only, population

cell_sizes = st.lists(st.integers(0, 80), min_size=6, max_size=6)


def one_label_at_a_time(cells, order, n, share):
    """The design, step by step as docs/statistics.md words it."""
    size = {h: int((cells == h).sum()) for h in sorted(set(cells.tolist()))}
    uniform = {h: int((cells[order[: n // 2]] == h).sum()) for h in size}
    count = {h: max(uniform[h], min(size[h], 1 if h > 3 else max(1, n // 10))) for h in size}
    spread = {0: 0.2, 4: 0.2, 2: 0.5}
    while sum(count.values()) < n:
        room = [h for h in size if count[h] < size[h]]
        if sum(count[h] - uniform[h] for h in size if h in (1, 2)) < share * (n - n // 2):
            room = [h for h in room if h in (1, 2)] or room
        count[
            max(room, key=lambda h: size[h] * spread.get(h, 0.4) / sqrt(count[h] * (count[h] + 1)))
        ] += 1
    return {row for h in size for row in order[cells[order] == h][: count[h]]}


@given(cell_sizes, st.integers(12, 300), st.sampled_from([0, 0.5, 0.75, 1]), st.integers(0, 99))
def test_the_sample_is_the_one_that_the_written_steps_give(sizes, n, share, seed):
    cells = np.repeat(np.arange(6), sizes)
    assume(n <= len(cells))
    order = np.random.default_rng(seed).permutation(len(cells))
    rows, uniform = select(
        Strata.cut(declared_cells(QA), cells), order, n, disagreement_share=share
    )
    assert set(rows) == one_label_at_a_time(cells, order, n, share)
    assert rows[uniform].tolist() == order[: n // 2].tolist()


@given(cell_sizes, st.integers(36, 150), st.integers(1, 60), st.integers(0, 99))
def test_a_top_up_by_group_keeps_its_answers_and_reaches_every_stratum(sizes, n, add, seed):
    cells, rng = np.repeat(np.arange(6), sizes), np.random.default_rng(seed)
    assume(n + add <= len(cells))
    strata, order = (
        Strata.cut(declared_cells(QA), cells, rng.integers(3, size=len(cells))),
        rng.permutation(len(cells)),
    )
    first, _ = select(strata, order, n)
    rows, uniform = select(strata, order, n + add, held=first)
    assert strata.count(first).min() >= 1
    assert set(first) < set(rows)
    assert len(set(rows)) == n + add
    assert rows[uniform].tolist() == order[: (n + add) // 2].tolist()


def test_the_command_prints_each_cells_size_and_draws(cli, study):
    add_answers(study, "cccciiiiii", judge="ccciccii--")
    lines = [line.split() for line in cli("sample", study.folder, "--n", 10).stdout.splitlines()]
    assert [(line[0], line[1], line[4]) for line in lines[1:-1]] == [
        ("neither", "3", "3"),
        ("rouge-only", "2", "2"),
        ("judge-only", "1", "1"),
        ("both", "2", "2"),
        ("rouge-flags-no-verdict", "2", "2"),
    ]


def test_the_seed_decides_the_sample(study):
    population(study)
    drawn = []
    for seed in (1, 2, 1):
        draw_sample(study, 40, seed=seed)
        drawn.append(study.sample.table()["id"].tolist())
    assert drawn[0] == drawn[2] != drawn[1]


def test_the_queue_mixes_the_arms(study):
    population(study)
    draw_sample(study, 200)
    assert 0.35 < (study.sample.table()["arm"][:100] == "uniform").mean() < 0.65


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--n", 601], "larger than the population of 600"),
        (["--n", 7], "Use --n 8 or more"),
        (["--judge", "nobody"], "one of: judge, none"),
        (["--holdout", 1], "--holdout takes"),
        (["--seed", -1], "--seed takes"),
        (["--add", 5], "no sample"),
        (["--add", 5, "--n", 50], "by itself"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, study, flags, message):
    population(study)
    before = study.revision
    assert message in cli("sample", study.folder, *flags, status=2).stderr
    assert study.revision == before


def test_sampling_an_empty_study_names_the_step_before(cli, study):
    assert "labelaudit import" in cli("sample", study.folder, status=2).stderr


def test_a_sample_with_labels_is_kept_and_cannot_be_redrawn(study):
    truth = population(study)
    draw_sample(study, 40)
    add_labels(study, x=only(truth, study.sample.table()["id"][:1]))
    before = study.revision
    draw_sample(study, 40)
    with pytest.raises(UserError, match="--add"):
        draw_sample(study, 40, seed=1)
    assert study.revision == before


def test_a_top_up_joins_the_end_of_the_queue_from_the_frozen_frame(study):
    population(study)
    draw_sample(study, 60, holdout=0.25)
    first = study.sample.table()
    add_answers(study, "i" * 500, judge="c" * 500)
    top_up_sample(study, 40)
    both = study.sample.table()
    assert both[["id", "holdout"]][:60].equals(first[["id", "holdout"]])
    assert both["batch"].tolist() == [1] * 60 + [2] * 40
    assert (both["arm"] == "uniform").sum() == 50
    assert both["weight"].sum() == pytest.approx(600)
    per_cell = both.groupby("cell")["holdout"]
    assert (per_cell.sum() == np.ceil(per_cell.size() / 4)).all()


@pytest.mark.parametrize("drawn", ["uniform", "stratified"])
def test_labels_picked_elsewhere_can_be_declared_and_topped_up(study, drawn):
    truth = population(study)
    picked = [f"a{k}" for k in range(0, 600, 10)]
    add_labels(study, x=only(truth, picked))
    declare_sample(study, drawn)
    assert set(study.sample.table()["id"]) == set(picked)
    top_up_sample(study, 20)
    sample = study.sample.table()
    assert (len(sample), set(sample["id"][:60])) == (80, set(picked))
    assert (sample["arm"] == "uniform").sum() == {"uniform": 60, "stratified": 40}[drawn]


def test_a_drawn_sample_cannot_be_declared_to_be_another(study):
    add_labels(study, x=population(study))
    draw_sample(study, 40)
    with pytest.raises(UserError, match="Leave out --drawn"):
        declare_sample(study, "uniform")


def test_a_sample_that_is_out_is_drawn_again_only_by_force(graded):
    graded.run("sample", "--n", 10)
    graded.run("sample", "--n", 10, "--seed", 1)
    sheet = graded.sheet()
    graded.run("sample", "--n", 10, "--seed", 1)
    assert "--force" in graded.run("sample", "--n", 10, status=2).stderr
    assert list(graded.sheet()) == list(sheet)
    graded.run("sample", "--n", 10, "--force")
    assert list(graded.sheet()) != list(sheet)
    graded.hand_in(sheet, label=TRUTH)
    assert graded.counted().keys() == sheet.keys()
    assert "has labels" in graded.run("sample", "--n", 12, "--force", status=2).stderr


def test_answers_that_are_put_back_after_the_draw_become_a_wave(graded):
    graded.run("exclude", *IDS[2:8])
    graded.run("sample", "--n", 10)
    before = graded.read(lambda study: study.sample.table())
    assert "--extend 6" in graded.run("exclude", *IDS[2:8], "--undo").stderr
    graded.run("plan", "--wave", "back", "--n", 4)
    graded.run("sample", "--extend", 4, "--wave", "back")
    sample = graded.read(lambda study: study.sample.table())
    assert sample[:10].equals(before)
    assert set(sample["id"][10:]) < set(IDS[2:8])
    assert sample.groupby("wave")["weight"].sum().to_dict() == pytest.approx(
        {"first": 14, "back": 6}
    )
    graded.run("sample", "--add", 2)
    graded.run("sample", "--add", 4, "--wave", "first")
    graded.label()
    rates = labelaudit.tables(graded.folder)["population"].set_index("group")["estimate"]
    assert rates[["all", "first", "back"]].tolist() == pytest.approx([7 / 20, 5 / 14, 2 / 6])

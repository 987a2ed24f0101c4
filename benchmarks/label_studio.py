"""Time push and pull for three annotators against Label Studio's bare import and export calls.

Every task carries a label when it is pulled. The bare side gets its projects for free, and neither
parses its exports nor stores them. Last, the live pull is timed.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import psutil

import annotate
from annotate.label_studio import form, screen
from annotate.sampling import draw_sample
from annotate.server import managed, process
from annotate.server.access import open_server
from annotate.server.settings import Credentials
from study import Answer, Question, StoredLabeler, Study, Verdict, team

STEPS = ("bare import", "push", "bare export", "pull")
RESULT = [
    {
        "from_name": "label",
        "to_name": "answer",
        "type": "choices",
        "value": {"choices": ["correct"]},
    }
]


def fill(study: Study, count: int) -> None:
    text = "The answer is number {}, as most accounts of the matter have it."
    answers = [
        Answer(f"a{n}", Question(f"q{n}", f"What is number {n}?", (str(n),)), text.format(n))
        for n in range(count)
    ]
    study.answers.add(answers)
    study.verdicts.add_labeler(StoredLabeler("rouge", "metric"))
    study.verdicts.add("rouge", [Verdict(answer.id, "correct") for answer in answers])
    draw_sample(study, count)


def log_in(study: Study, member: team.Member) -> httpx.Client:
    """A plain HTTP client for the member's account, which shares no code with ours."""
    with open_server(study) as server:
        account, url = server.account(member), server.address.url
    limits = httpx.Limits(max_keepalive_connections=0)
    http = httpx.Client(base_url=url, timeout=600, trust_env=False, limits=limits)
    form = {"email": account.email, "password": account.password}
    form["csrfmiddlewaretoken"] = http.get("/user/login/").cookies["csrftoken"]
    http.post("/user/login/", data=form)
    http.headers["X-Control-Key"] = Credentials(study.folder).get("control") or ""  # Unsealed.
    return http


def post(http: httpx.Client, path: str, body: object) -> Any:
    return http.post(f"/api/{path}", json=body).raise_for_status().json()


def one_round(study: Study, number: int) -> dict[str, tuple[float, float]]:
    """Each step's seconds: on the clock, and of processor time here and in the server."""
    seconds = {}
    server = psutil.Process(int((managed.data_folder(study) / process.PID_FILE).read_text()))

    def processor() -> float:
        return time.process_time() + sum(server.cpu_times()[:2])

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        start, used = time.perf_counter(), processor()
        yield
        seconds[step] = (time.perf_counter() - start, processor() - used)

    members = [team.Member(f"{letter}{number}") for letter in "abc"]
    team.save(study, *members)
    clients = [log_in(study, member) for member in members]
    tasks = [{"data": data} for data in screen.task_data(study, study.answers.ids()).values()]
    settings = {"title": "bare", "label_config": form.label_config(study)}
    bare = [post(http, "projects/", settings)["id"] for http in clients]
    with timed("bare import"):
        for http, project in zip(clients, bare, strict=True):
            post(http, f"projects/{project}/import", tasks)
    with timed("push"):
        logins = annotate.push(study)

    ours = [login.link.split("/")[-2] for login in logins]
    for http, project in zip(clients, ours, strict=True):
        # Labelled tasks replace the pushed ones: a request per label would take many minutes.
        user = http.get("/api/current-user/whoami").json()["id"]
        labelled = {"annotations": [{"result": RESULT, "completed_by": user, "lead_time": 5}]}
        http.delete(f"/api/projects/{project}/tasks/").raise_for_status()
        post(http, f"projects/{project}/import", [task | labelled for task in tasks])
    query = {"exportType": "JSON", "download_all_tasks": "true", "download_resources": "false"}
    with timed("bare export"):
        for http, project in zip(clients, ours, strict=True):
            http.get(f"/api/projects/{project}/export", params=query).raise_for_status()
    with timed("pull"):
        pulled = annotate.pull(study)

    if not sum(login.added for login in logins) == pulled.new == 3 * len(tasks):
        raise SystemExit(f"Expected {3 * len(tasks)} labels, got {pulled}.")
    for member in members:
        study.notes.remove("annotate.team", member.name)
    return seconds


def live_delays(study: Study, count: int = 10) -> list[float]:
    """The seconds from the server's reply until the label is in the study, with three at work."""
    logins, delays = annotate.up(study, ["a", "b", "c"]), []
    clients = [log_in(study, member) for member in team.people(study)]
    queues = [
        http.get("/api/tasks", params={"project": x.link.split("/")[-2], "page_size": count}).json()
        for http, x in zip(clients, logins, strict=True)
    ]
    for tasks in zip(*(queue["tasks"] for queue in queues), strict=True):
        expected = study.labels.count() + len(clients)
        for http, task in zip(clients, tasks, strict=True):
            post(http, f"tasks/{task['id']}/annotations/", {"result": RESULT})
        start = time.perf_counter()
        while study.labels.count() < expected:
            time.sleep(0.05)
        delays.append(time.perf_counter() - start)
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Study.open(Path(scratch), create=True) as study:
        fill(study, options.answers)
        managed.start(study, None, None, None)  # Without the live pull, which would do the work.
        try:
            rounds = [one_round(study, number) for number in range(options.rounds)]
            delays = live_delays(study)
        finally:
            annotate.down(study, pull=False)
    median, cpu = (
        {step: statistics.median(each[step][kind] for each in rounds) for step in STEPS}
        for kind in (0, 1)
    )
    print(f"{options.answers:,} answers x 3 annotators, median of {options.rounds} rounds")
    for step in STEPS:
        print(f"{step:<12}{median[step]:7.2f} s{cpu[step]:9.2f} s of processor time")
    ratio = (median["push"] + median["pull"]) / (median["bare import"] + median["bare export"])
    print(f"push and pull, as a multiple of the bare calls: {ratio:.2f}")
    print(f"live pull: median {statistics.median(delays):.1f} s, longest {max(delays):.1f} s")


if __name__ == "__main__":
    main()

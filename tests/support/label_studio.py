"""Small studies, and a visitor who uses a real Label Studio with nothing but a printed login."""

import re
import time

import httpx

from annotate.label_studio.projects import project_numbers
from annotate.sampling import draw_sample
from annotate.server.access import open_server
from annotate.server.settings import Credentials
from study import Answer, Question, StoredLabeler, Verdict
from study.team import members

SYSTEM = "secret-system"
JUDGE = "secret-judge"


def fill(study, count=12, sample=8, texts=()):
    """Add answers whose ids, system and judge must stay hidden, and return the sampled ids."""
    texts = [*texts, *(f"reply {number}" for number in range(len(texts), count))]
    answers = [
        Answer(
            f"{n}-{SYSTEM}", Question(f"q{n}", f"query {n}?", (f"ref {n}", "alias")), text, SYSTEM
        )
        for n, text in enumerate(texts)
    ]
    study.answers.add(answers)
    for labeler, step in ((StoredLabeler("rouge", "metric"), 1), (StoredLabeler(JUDGE), 2)):
        study.verdicts.add_labeler(labeler)
        grades = [("correct", "incorrect")[n // step % 2] for n in range(count)]
        verdicts = [Verdict(a.id, g, 0.731) for a, g in zip(answers, grades, strict=True)]
        study.verdicts.add(labeler.name, verdicts)
    if sample:
        draw_sample(study, sample)
    return study.sample.table()["id"].tolist()


def labels_of(study):
    """{(annotator, answer id): label or "skip"} as the study stands."""
    current = study.labels.current().fillna({"label": "skip"})
    return {(row.annotator, row.id): row.label for row in current.itertuples()}


def exported(study, name, form, folder):
    """The file that Label Studio exports of someone's project."""
    with open_server(study) as server:
        token = {"Authorization": f"Token {server.account(members(study)[name]).client._token}"}
        path = f"/api/projects/{project_numbers(study)[name]}/export"
        export = server.http.get(path, params={"exportType": form}, headers=token)
    (folder / form).write_bytes(export.content)
    return folder / form


def wait_until(condition, seconds=180):
    """The limit only keeps a fault from hanging the suite."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.1)


def choice(*values):
    value = {"choices": list(values)}
    return [{"from_name": "label", "to_name": "answer", "type": "choices", "value": value}]


class Proxy(httpx.HTTPTransport):
    """Stands where a TLS proxy would: sends every request to `upstream`, with its Host kept."""

    def __init__(self, upstream):
        super().__init__()
        self.upstream = upstream

    def handle_request(self, request):
        origin = f"https://{request.url.host}"
        headers = {**request.headers, "origin": origin, "x-forwarded-proto": "https"}
        url = self.upstream + request.url.raw_path.decode()
        forwarded = httpx.Request(request.method, url, headers=headers, content=request.read())
        return super().handle_request(forwarded)


class Visitor:
    """Logs in by the form and calls the API with that session, as the browser does."""

    def __init__(self, link, email, password, *, invitation=None, proxy=None):
        self.url, project = re.fullmatch(r"(.*?)(?:/projects/(\d+)/.*)?", link).groups()
        self.project = project and int(project)
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(
            base_url=self.url, timeout=120, trust_env=False, limits=limits, transport=proxy
        )
        form = {"email": email, "password": password, "how_find_us": "Other"}
        page = "/user/login/" if invitation is None else f"/user/signup/?token={invitation}"
        self.http.get(page)
        form["csrfmiddlewaretoken"] = self.http.cookies.get("csrftoken", "")
        self.logged_in = self.http.post(page, data=form).is_redirect

    @classmethod
    def of(cls, login):
        return cls(login.link, login.email, login.password)

    def call(self, method, path, **options):
        response = self.http.request(method, f"/api/{path}", **options).raise_for_status()
        return response.json() if response.content else None

    def unsealed(self, study):
        """With the control key the server is stock Label Studio, as a user's own is."""
        self.http.headers["X-Control-Key"] = Credentials(study.folder).get("control")
        return self

    def tasks(self):
        query = {"project": self.project, "fields": "all", "page_size": 1000}
        return self.call("GET", "tasks", params=query)["tasks"]

    def label(self, task, *values, **fields):
        body = {"result": choice(*values) if values else [], **fields}
        return self.call("POST", f"tasks/{task['id']}/annotations/", json=body)["id"]

    def edit(self, annotation, value):
        self.call("PATCH", f"annotations/{annotation}/", json={"result": choice(value)})

    def token(self):
        return self.call("GET", "current-user/token")["token"]

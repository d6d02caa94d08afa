"""Each recipe whole: the real Pi on a scripted model, with real git, the real gh and the real sandbox."""

import json
import os
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from matins.files import recipes
from matins.files.recipes import project
from scripts.recipes import page
from tests.proposals.forges import GitHub
from tests.proposals.repository import Repository
from tests.rig import agents
from tests.rig.model import Reply

MAKEFILE = "lint:\n\t@! grep -n unused code\ntest:\n\t@grep -q works code\n"
SRT_BIN = agents.TOOLS / "js/node_modules/.bin"


@pytest.fixture
def repo(matins, server):
    setup = matins.use("pi", server)
    matins.env["PATH"] += f"{os.pathsep}{SRT_BIN}"
    made = Repository.with_remote(matins, matins.folder, {"Makefile": MAKEFILE, "code": "works\n"})

    def add(recipe, *flags):
        if "sandbox: true" in recipes.find(recipe).text and not (SRT_BIN / "srt").exists():
            pytest.skip("srt is not installed under .tools")
        return matins("add", "job", "--recipe", recipe, *setup.flags, *flags)

    made.add, made.run = add, lambda: matins.json("run", "job", status=None)[-1]
    return made


@pytest.fixture
def api(matins, repo):
    """GitHub's REST answers for the real gh, by their path below the repository."""
    answers = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            answer = answers[address.path.removeprefix("/repos/owner/project/")]
            answer = answer(parse_qs(address.query)) if callable(answer) else answer
            self.send_response(200 if answer is not None else 401)
            self.send_header("Content-Type", "text/plain" if isinstance(answer, str) else "application/json")
            self.end_headers()
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

        def log_message(self, *_):
            pass

    forge = GitHub()
    forge._http.RequestHandlerClass = Handler
    forge.serve(matins, repo)
    repo("remote", "add", "github", GitHub.URL)  # gh is shown origin's folder, which is no address.
    matins.env["NO_PROXY"] = "127.0.0.1"
    yield answers
    forge.close()


def outcome(run):
    return run["status"], run["reason"]


def writes(name, text):
    return Reply(calls=[agents.write("pi", name, text)])


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def commit_at(repo, date, message):
    repo.matins.env["GIT_COMMITTER_DATE"] = date
    repo.commit({"notes": message}, message)
    del repo.matins.env["GIT_COMMITTER_DATE"]


def proposal(matins, repo):
    [found] = matins.json("review")
    assert repo("status", "--porcelain") == ""
    return found["check"], repo("diff", "--name-only", "main", found["branch"])


@pytest.mark.parametrize("recipe", ["recap", "weekly-report"])
def test_a_report_looks_back_to_the_last_ok_run(matins, repo, server, recipe):
    repo.matins.env["GIT_COMMITTER_DATE"] = ago(days=30)
    repo("commit", "--amend", "-m", "Long ago")
    repo("push", "--force")
    repo.add(recipe)
    assert outcome(repo.run()) == ("skipped", "gate") and not server.requests

    commit_at(repo, ago(days=5), "On Wednesday")
    assert matins.json("run", "job", at=ago(days=4))[-1]["status"] == "ok"
    assert "On Wednesday" in server.requests[0].text and "Long ago" not in server.requests[0].text

    commit_at(repo, ago(days=3), "On Friday")
    assert repo.run()["status"] == "ok"
    assert "On Friday" in server.requests[1].text and "On Wednesday" not in server.requests[1].text
    assert "write" not in server.requests[1].tools


def test_lint_goes_on_until_the_linter_passes(matins, repo, server):
    assert "lint=make lint" in repo.add("lint").stdout
    assert outcome(repo.run()) == ("skipped", "gate")
    repo.commit({"code": "works\nunused a\nunused b\n"})
    repo("push")
    server.play([writes("code", "works\nunused b\n"), "Drop a", writes("code", "works\n"), "Drop b"])
    repo.run()
    matins.until(lambda: matins.json("log")[-1]["status"] == "ok")
    assert "2:unused a" in server.requests[0].text and "2:unused b" in server.requests[2].text
    assert proposal(matins, repo) == ("passed", "code")


@pytest.mark.parametrize(("recipe", "blank"), [("lint", "lint"), ("flaky-tests", "test")])
def test_a_command_that_is_not_there_fails_the_gate_and_calls_no_model(repo, server, recipe, blank):
    repo.add(recipe, "--with", f"{blank}=no-such-tool", "--retries", "0")
    run = repo.run()
    assert outcome(run) == ("failed", "gate") and "no-such-tool" in run["error"] and not server.requests


def test_flaky_tests_shows_only_the_rounds_that_failed(repo, server, tmp_path):
    count = tmp_path / "count"
    repo.add("flaky-tests", "--with", f"test=echo >> {count}; echo parses dates; [ $(wc -l < {count}) != 3 ]")
    assert repo.run()["status"] == "ok"
    assert "Round 3 of 5 failed" in server.requests[0].text and "Round 2" not in server.requests[0].text
    assert outcome(repo.run()) == ("skipped", "gate")


@pytest.mark.parametrize(
    ("recipe", "check"), [("stale-docs", None), ("new-tests", "passed"), ("dependencies", "passed")]
)
def test_a_change_waits_as_a_proposal(matins, repo, server, recipe, check):
    repo.add(recipe)
    server.play([writes("made", "by the agent\n"), "Bring it up to date"])
    run = repo.run()
    assert run["status"] == "ok", run["error"]
    assert proposal(matins, repo) == (check, "made")


def test_review_reads_a_pushed_commit_inside_the_sandbox(matins, repo, server):
    repo.add("review")
    commit = repo.move_remote({"code": "works, with a typo\n"})
    (secret := matins.user_home / "secret").write_text("not for a reviewer")
    server.play([Reply(calls=[agents.shell("pi", f"git show {commit}; cat {secret}")]), "A typo."])
    matins("run", "job")
    assert matins.settled()[-1]["status"] == "ok" and commit in server.requests[0].text
    shown = server.requests[1].tool_results[0]
    assert "+works, with a typo" in shown and "not for a reviewer" not in shown


def test_ci_failures_hands_over_the_logs_of_new_failures(repo, server, api):
    old, new = ({"id": n, "updated_at": ago(days=days)} for n, days in ((6, 30), (7, 3)))
    api["actions/runs"] = lambda query: query["status"] == ["failure"] and {"workflow_runs": [new, old]}
    api["actions/runs/7"] = {"name": "CI", "head_branch": "main", "display_title": "Nightly", "html_url": "u"}
    api["actions/runs/7/jobs"] = {
        "jobs": [{"id": 1, "conclusion": "success"}, {"id": 2, "conclusion": "failure"}]
    }
    api["actions/jobs/2/logs"] = "not ok: parses dates\n##[error]Exit 1\nCleaning up\n"
    repo.add("ci-failures")
    run = repo.run()
    assert run["status"] == "ok", run["error"]
    told = server.requests[0].text
    assert "CI on main: Nightly" in told and "parses dates" in told and "Cleaning up" not in told
    assert outcome(repo.run()) == ("skipped", "gate")
    api["actions/runs"] = None
    assert outcome(repo.run()) == ("failed", "gate")


def test_issues_takes_only_those_of_people_who_can_push(matins, repo, server, api):
    def issue(number, login, **more):
        return {
            "number": number,
            "title": f"From {login} {number}",
            "body": "",
            "user": {"login": login},
        } | more

    listed = [issue(1, "stranger"), issue(2, "reader"), issue(3, "own"), issue(4, "owner")]
    listed.append(issue(5, "owner", pull_request={}))
    api["issues"] = lambda query: listed if query["labels"] == ["good first"] else []
    api["collaborators"] = [
        {"login": login, "permissions": {"push": login == "owner"}} for login in ("reader", "owner")
    ]
    repo.add("issues", "--with", "label=good first")
    server.play([writes("fix", "done\n"), "Resolve issue 4"])
    matins("run", "job")
    assert [run["status"] for run in matins.settled()] == ["ok"] and matins.json("queue") == []
    assert "From owner 4" in server.requests[0].text and len(server.requests) == 2
    assert proposal(matins, repo) == ("passed", "fix")


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({}, {}),
        ({"package-lock.json": "", "package.json": '{"scripts": {"test": "x"}}'}, {"test": "npm test"}),
        ({"uv.lock": "", "pyproject.toml": "[tool.ruff]"}, {"lint": "uv run ruff check ."}),
        ({"go.mod": "", "Makefile": "lint := 1\ntest: x\n"}, {"test": "make test", "lint": "go vet ./..."}),
    ],
)
def test_a_command_is_guessed_only_where_the_files_show_it(tmp_path, files, found):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert {key: value for key, value in project.guess(tmp_path).items() if key in ("test", "lint")} == found


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--recipe", "recpa"], 'did you mean "recap"'),
        (["--recipe", "lint"], "add --with lint='COMMAND'"),
        (["--recipe", "lint", "--with", "test=x"], "it takes lint=..., install=..."),
        (["--recipe", "lint", "--with", "lint=a\nwhen: 1s"], "one line"),
        (["--with", "lint=x"], "add --recipe too"),
    ],
)
def test_a_recipe_that_cannot_be_filled_is_refused(matins, flags, said):
    assert said in matins("add", "job", "--agent", "pi", *flags, status=2).stderr


def test_a_persons_flags_replace_options_and_add_to_lists():
    recipe, values = recipes.find("dependencies"), {"registry": "node", "install": "", "test": "t"}
    job = recipes.changes(recipe, values, {"when": "1h", "net": ["github"]})
    assert (job["when"], job["net"], job["setup"]) == ("1h", ["node", "github"], None)
    assert "net" not in recipes.changes(recipe, values, {"sandbox": False})


def test_a_shown_recipe_is_a_job_file(matins, repo):
    assert [each["name"] for each in matins.json("recipes")] == recipes.names()
    (matins.folder / "lint.md").write_text(matins("recipes", "lint").stdout)
    matins("config", "set", "default-agent", "pi")
    matins("apply", "lint.md")
    assert matins.json("get", "lint")[0]["check"] == "make lint"


def test_the_manuals_page_is_that_of_the_recipes():
    kept = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
    assert kept == page(), "run: make reference"

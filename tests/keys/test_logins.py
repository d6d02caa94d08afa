"""Which key goes where. No agent is started here; test_canaries.py does that."""

import json
import re

import pytest

from matins import clock
from matins.accounts import identity
from matins.agents.gemini import login as gemini
from matins.doctor import logins as doctor
from matins.errors import BadInput, Failure
from matins.execute import environment
from matins.model import profiles
from matins.model.profiles import Profile
from matins.service import config, lookup, operations
from matins.setup import keys
from matins.store import jobs, settings
from tests.rig.agents import save

KEY, TOKEN, URL = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"
GATEWAY = {TOKEN: "gateway-token", URL: "https://gateway.example"}
OTHER = {KEY: "other-key", URL: "https://other.example"}
METERED = {KEY: "metered-key"}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "AWS_PROFILE": "work"}


def edit(store, **changes):
    return operations.change(store, "job", changes, clock.now(), recapture=not changes)


def findings(store):
    return [
        (each.status, each.message, each.jobs) for each in doctor.examine(store, list(jobs.listed(store)))
    ]


def test_the_advice_of_add_keeps_a_key_with_its_address(matins, gets):
    said = matins(
        "add", "job", "--agent", "claude", "--prompt", "Go.", "--when", "manual", env=GATEWAY
    ).stdout
    with pytest.raises(Failure, match="lacks the key"):
        gets()
    matins(*re.search(r'"matins (edit job [^"]+)"', said)[1].split(), env=GATEWAY)
    assert gets() == GATEWAY
    assert f"{TOKEN} from the job, for anthropic at https://gateway.example" in matins("get", "job").stdout
    assert matins.json("get", "job")[0]["login"]["keys"] == [TOKEN]


def test_a_key_given_alone_takes_the_shells_address_and_keeps_it(store, matins, shell, add, gets):
    (matins.folder / "vars").write_text(f"{TOKEN}=gateway-token\n")
    shell(**GATEWAY)
    assert "gateway.example" in " ".join(add(env={TOKEN: "gateway-token"}).notes)
    add("filed", env_file="vars")
    config.put_profile(store, "work", {"env": {TOKEN: "gateway-token"}})
    shell()
    add("named", profile="work")
    edit(store)
    assert gets() == gets("filed") == gets("named") == GATEWAY


def test_a_new_key_does_not_go_to_the_old_address(store, shell, add, gets):
    shell(**GATEWAY)
    add(env={TOKEN: "gateway-token"})
    shell(**METERED)
    edit(store, env={**METERED, TOKEN: None})
    assert gets() == METERED

    edit(store, env={**GATEWAY, KEY: None})
    with pytest.raises(BadInput, match=f"--unset-env {URL}"):
        edit(store, env=METERED)
    shell(**OTHER)
    edit(store, env={KEY: "other-key"})
    assert gets() == OTHER


def test_an_empty_address_chooses_the_agents_own_login(shell, add, gets):
    shell(**GATEWAY)
    add(env={URL: ""})
    assert gets() == {}


def test_a_gateway_in_claudes_own_settings_needs_nothing_stored(matins, shell, add, gets):
    save(matins.user_home / ".claude/settings.json", {"env": GATEWAY})
    shell(**GATEWAY)
    add()
    shell()
    assert gets() == {} and "from claude's settings" in matins("get", "job").stdout


@pytest.mark.parametrize(
    ("agent", "model", "selected"),
    [
        ("claude", None, BEDROCK),
        ("claude", None, {"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_VERTEX_PROJECT_ID": "work"}),
        ("gemini", None, {"GOOGLE_CLOUD_PROJECT": "work"}),
        ("gemini", None, {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_CLOUD_LOCATION": "europe-west1"}),
        ("copilot", None, {"COPILOT_PROVIDER_BASE_URL": "http://localhost:11434/v1"}),
        ("pi", "amazon-bedrock/m1", {"AWS_PROFILE": "work"}),
    ],
)
def test_the_provider_that_the_shell_selects_is_the_jobs(store, shell, add, gets, agent, model, selected):
    add("older", agent, model=model)
    shell(**selected, AWS_SECRET_ACCESS_KEY="never-kept")
    add("job", agent, model=model)
    assert [names for _, message, names in findings(store) if "this shell has" in message] == [("older",)]
    shell()
    assert gets() == selected and gets(commands=True) == gets("older") == {}
    assert "never-kept" not in "".join(store.db.iterdump())


def test_a_stored_key_does_not_replace_the_shells_provider(store, shell, add, gets):
    config.put_login(store, "claude", METERED)
    shell(**BEDROCK)
    add()
    assert gets() == BEDROCK and "bedrock" in findings(store)[0][1]


def test_setup_stores_a_key_for_one_agent(store, matins, shell, add, gets):
    shell(**METERED)
    assert keys.missing(store, "pi") == [KEY]
    keys.keep(store, "pi")
    assert keys.missing(store, "pi") == [] and keys.missing(store, "claude") == [KEY]
    for agent in ("pi", "claude", "opencode", "shell"):
        add(agent, agent)
    assert gets("pi") == METERED
    assert gets("pi", commands=True) == gets("claude") == gets("opencode") == gets("shell") == {}
    assert f"{KEY}(pi)" in matins("profile", "list").stdout

    matins("profile", "set", "default", "--env", f"{KEY}=rotated-key")
    assert (gets("pi"), gets("claude")) == ({KEY: "rotated-key"}, {})
    matins("profile", "set", "default", "--unset-env", KEY)
    assert gets("pi") == {}


def test_setup_replaces_a_login_whole(store, shell, add, gets):
    add()
    for login in (GATEWAY, METERED, BEDROCK):
        shell(**login)
        keys.keep(store, "claude")
        assert gets() == login


def test_a_gateways_key_is_not_for_an_agent_that_ignores_its_address(store, shell, add, gets):
    shell(**GATEWAY)
    assert keys.missing(store, "pi") == [] and TOKEN not in " ".join(add("job", "pi").notes)
    config.put_profile(store, "default", {"env": GATEWAY})
    assert gets() == {}


def test_a_key_that_an_older_setup_stored_for_all_is_pointed_at(store, shell, add, gets):
    config.put_profile(store, "default", {"env": {**METERED, "GH_TOKEN": "for-gh"}})
    for agent in ("claude", "codex", "shell"):
        add(agent, agent)
    assert gets("codex") == gets("shell") == gets("claude", commands=True) == {"GH_TOKEN": "for-gh"}
    assert [names for status, _, names in findings(store) if status == "note"] == [("claude",), ("shell",)]
    shell(**METERED)
    keys.keep(store, "pi")
    assert KEY not in gets("claude")


@pytest.mark.parametrize(
    ("profile", "own", "expected"),
    [
        (GATEWAY, METERED, METERED),
        (GATEWAY, {URL: OTHER[URL]}, {URL: OTHER[URL]}),
        (METERED, {URL: OTHER[URL]}, {URL: OTHER[URL]}),
        (GATEWAY, {TOKEN: "gateway-token"}, GATEWAY),
        ({URL: OTHER[URL]}, {KEY: "other-key"}, OTHER),
        (METERED, {KEY: ""}, {}),
    ],
)
@pytest.mark.parametrize("name", ["default", "named"])
def test_a_jobs_login_replaces_its_profiles_whole(store, matins, add, gets, name, profile, own, expected):
    config.put_profile(store, name, {"agent": "claude", "env": profile})
    (matins.folder / "vars").write_text("".join(f"{key}={value}\n" for key, value in own.items()))
    add(profile=name, env=own)
    add("filed", profile=name, env_file="vars")
    assert gets() == gets("filed") == expected


def test_a_named_profile_has_the_default_login_unless_it_brings_one(store, add, gets):
    config.put_login(store, "claude", GATEWAY)
    for name, fields, expected in [
        ("plain", {"model": "opus"}, GATEWAY),
        ("keyed", {"env": METERED}, METERED),
        ("plan", {"env": {KEY: ""}}, {}),
        ("folder", {"env": {"CLAUDE_CONFIG_DIR": "/work"}}, {"CLAUDE_CONFIG_DIR": "/work"}),
        ("wrapped", {"wrapper": "op run --"}, {}),
    ]:
        config.put_profile(store, name, fields)
        add(name, profile=name)
        assert gets(name) == expected, name


@pytest.mark.parametrize(
    ("spare", "expected"),
    [
        ({"env": OTHER}, OTHER),
        ({"env": {URL: OTHER[URL]}}, {URL: OTHER[URL]}),
        ({"env": METERED}, METERED),
        ({"model": "haiku"}, GATEWAY),
        ({"agent": "pi"}, {}),
        ({"agent": "codex", "env": {"CODEX_API_KEY": "codex-key"}}, {"CODEX_API_KEY": "codex-key"}),
    ],
)
def test_a_fallback_has_its_own_login(store, matins, add, gets, spare, expected):
    (matins.folder / "vars").write_text(f"{TOKEN}=gateway-token\n{URL}=https://gateway.example\n")
    config.put_profile(store, "spare", spare)
    add(env_file="vars", fallback="spare")
    assert gets(fallback=True) == expected
    assert gets(fallback=True, commands=True) == gets() == GATEWAY


def test_a_fallback_to_another_agent_never_has_more_access(store, add):
    def access():
        return profiles.resolve(
            lookup.find(store, "job").spec, settings.defaults(store), fallback=True
        ).access

    config.put_profile(store, "spare", {"agent": "pi"})
    assert "has read access" in " ".join(add(fallback="spare").notes)
    assert access() == "read" and "has read access" in findings(store)[-1][1]
    config.put_profile(store, "spare", {"access": "full"})
    assert access() == "full"
    edit(store, access="edit")
    assert access() == "edit"


@pytest.mark.parametrize("fields", [{"access": "read"}, {"wrapper": "firejail"}, {"args": "--tools read"}])
def test_the_default_profile_stays_while_it_confines_a_job(store, add, fields):
    config.put_profile(store, "default", fields)
    add()
    with pytest.raises(BadInput, match="job would lose"):
        config.delete_profile(store, "default")
    operations.delete(store, "job", clock.now())
    config.delete_profile(store, "default")


def test_only_the_agents_own_address_makes_another_account():
    for agent, env in (("claude", {}), ("claude", METERED), ("pi", METERED), ("codex", {})):
        usual = identity.account(Profile(agent), env)
        unrelated = {"JIRA_BASE_URL": "https://jira.example", "S3_ENDPOINT": "s3", "SENTRY_PROJECT": "web"}
        assert identity.account(Profile(agent), env | unrelated | {"AWS_PROFILE": "work"}) == usual
    places = [{}, {URL: "https://a.example"}, BEDROCK, BEDROCK | {"AWS_PROFILE": "home"}]
    assert len({identity.account(Profile("claude"), env) for env in places}) == len(places)


def test_reopening_a_session_leaves_out_the_shells_login():
    assert environment.without_logins({**GATEWAY, "TERM": "xterm"}, Profile("claude")) == {"TERM": "xterm"}


def test_a_run_does_without_a_temporary_folder_that_is_gone(matins, tmp_path):
    (gone := tmp_path / "nix-shell").mkdir()
    matins.shell("job", 'rm "$(mktemp)" && echo "${TMPDIR:-none}"', env={"TMPDIR": str(gone)})
    assert matins.json("run", "job")[0]["finalText"].strip() == str(gone)
    gone.rmdir()
    assert matins.json("run", "job")[0]["finalText"].strip() == "none"


def test_a_personal_google_login_has_ended(matins):
    save(
        matins.user_home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}}
    )
    save(matins.user_home / ".gemini/oauth_creds.json", json.dumps({"access_token": "dummy"}))
    logged_in, advice = gemini.check("gemini", matins.env, None)
    assert logged_in is False and "2026-06-18" in advice
    assert gemini.check("gemini", matins.env | {"GOOGLE_CLOUD_PROJECT": "work"}, None)[0] is True

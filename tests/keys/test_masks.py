import pytest

from matins.model.mask import Mask, secrets_among

PLAIN = """NODE_ENV=production DB_HOST=localhost DB_HOST=db.internal.example.com AWS_REGION=eu-west-1 LANG=en_US.UTF-8
TZ=Europe/Amsterdam LOG_LEVEL=critical DATA_DIR=/srv/app/data DB_NAME=inventory BIND=127.0.0.1 TARGET=development
API_URL=https://api.example.com/v1 OLLAMA=http://localhost:11434 ANTHROPIC_MODEL=claude-sonnet-4-6"""
SECRET = """DB_PASSWORD=production API_KEY=localhost STRIPE=sk_live_51Hx9aB3cD FOO=correcthorse PIN=12345678
DB_HOST=a8f3k2m9x7q1.example.com SLACK=https://hooks.example.com/services/T0/B0/x KEY_FILE=/home/me/key
DATABASE_URL=postgres://app:hunter@db/app APP_NAME=9f86d081884c7d659a2f URL=https://a8f3k2m9x7q1.example.com"""


@pytest.mark.parametrize("pair", PLAIN.split() + SECRET.split())
def test_only_what_is_plainly_no_secret_is_left_alone(pair):
    name, value = pair.split("=")
    assert secrets_among({name: value}) == ([value] if pair in SECRET.split() else [])


def test_each_line_of_a_key_and_the_password_of_a_url_are_masked():
    key = "-----BEGIN KEY-----\r\nfirst0line0of0it\r\n  second0line0of0it\r\n-----END KEY-----"
    mask = Mask(
        [key, "postgres://app:p%40ssw0rd-long@db/app", "redis://me:short@db", "https://x/?api_key=a1b2c3d4e5"]
    )
    read = (
        "2\tfirst0line0of0it\n3\tsecond0line0of0it\np@ssw0rd-long p%40ssw0rd-long me:short@other a1b2c3d4e5"
    )
    assert mask.text(read) == "2\t***\n3\t***\n*** *** ***@other ***"


def test_a_run_masks_the_secrets_of_its_env_file_and_no_other_word(matins):
    (matins.folder / "vars").write_text(
        'NODE_ENV=production\nDB_HOST=localhost\nPEM="line-one-x\nline-two-x"\n'
    )
    matins.shell(
        "job", 'echo $NODE_ENV on $DB_HOST; echo "$PEM" | cat -n | tr -d " \t"', "--env-file", "vars"
    )
    assert matins.json("run", "job")[0]["finalText"].split("\n")[:3] == [
        "production on localhost",
        "1***",
        "2***",
    ]

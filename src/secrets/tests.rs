use proptest::prelude::*;

use super::Masker;

/// `X` stands for the secret.
const SECRETS: &[&str] = &[
    "erl -setcookie X -sname a",
    "iex --cookie X -S mix",
    "app --password=X --port 80",
    "app --api-key X in.txt",
    "java -Dspring.datasource.password=X Main",
    "env API_TOKEN=X PGPASSWORD=X SECRET_KEY_BASE=X app",
    "docker run --env=DB_PASS=X image",
    "erl -env RELEASE_COOKIE X -noshell",
    "psql postgres://app:X@db/shop",
    "psql 'host=db password=X dbname=shop'",
    "app --url=redis://:X@cache:6379",
    "app user:X@tcp/shop",
    "git clone https://X@example.org/repo",
    "curl http://example.org/?a=1&access_token=X",
    "curl -H 'Authorization: X' -H 'X-Api-Key: X' http://example.org",
    "curl -u me:X --user=me:X http://example.org",
    "mysql -uroot -pX shop",
    "redis-cli -p 6379 -a X ping",
    "redis-server --requirepass X",
    "sh -c 'API_TOKEN=X app --password X && echo done'",
    r#"sh -c "curl -H 'Cookie: X' example.org""#,
];

const HARMLESS: &[&str] = &[
    "nginx: worker process",
    "sort --key=2 -u passwords.txt",
    "psql --no-password -h db -p 5432 postgres://app@db/shop",
    "app --password-file /run/secret --max-tokens 4096 --bypass cache",
    "curl http://auth:8080/users/me@example.org",
    "cargo test auth::login",
    "sh -c 'grep password \"$1\" | wc -l'",
    "sh -c 'app --token=$TOKEN --password {password}'",
];

fn mask_arguments(line: &str) -> Vec<String> {
    Masker::default().arguments(&shlex::split(line).unwrap())
}

#[test]
fn only_the_secret_is_masked_in_arguments_and_in_lines() {
    for line in SECRETS {
        let with = |secret| line.replace("X-", "x-").replace('X', secret);
        let (line, masked) = (with("hunter2"), with("***"));
        assert_eq!(mask_arguments(&line), shlex::split(&masked).unwrap());
        assert_eq!(Masker::default().line(&line), masked);
    }
}

#[test]
fn other_lines_stay_as_they_are() {
    for line in HARMLESS {
        assert_eq!(mask_arguments(line), shlex::split(line).unwrap());
        assert_eq!(Masker::default().line(line), *line);
    }
}

#[test]
fn no_part_of_an_awkward_secret_is_left() {
    for line in [
        "app '--password=hunter two&hunter;hunter'",
        "app --password 'hunter hunter'",
        "app --password -hunter",
        "app --password HUNTER_SECRET",
        "erl -setcookie a@host hunter",
        "app postgres://app:hunter@hunter/hunter@db",
        "app postgres://app:hunter…",
        "curl -H 'Authorization: Bearer hunter'",
        "curl -H Authorization: Basic hunter",
        r#"curl -d '{"user": "me", "password": "hunter"}'"#,
        r#"curl -d '{"password":"hunter"}'"#,
        "app ghp_hunter0123456789abcdefghij",
        "'app: worker --token hunter'",
    ] {
        let masked = mask_arguments(line).join(" ") + &Masker::default().line(line);
        assert!(!masked.to_lowercase().contains("hunter"), "{masked}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_line_can_be_masked_and_a_password_before_it_is(
        rest in r#"(-c|-u|key|://|mysql|-p|[ '"\\:=@é…\u{a0}a]){0,20}"#
    ) {
        let masked = Masker::default().line(&format!("app --password=hunter {rest}"));
        prop_assert!(masked.starts_with("app --password=*** "));
    }
}

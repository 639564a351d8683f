use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::{Captures, Regex};

use super::rules::RULES;
use super::{MASK, Redactor};

/// A sample as it is typed, and as it must be stored.
fn typed_and_stored(sample: &str, random: &mut fastrand::Rng) -> (String, String) {
    let filled = Regex::new(r"\{([0-9]+)\}").unwrap().replace_all(sample, |count: &Captures| {
        (0..count[1].parse().unwrap()).map(|_: u32| random.alphanumeric()).collect::<String>()
    });
    (filled.replace(['«', '»'], ""), Regex::new("«[^»]*»").unwrap().replace_all(&filled, MASK).into_owned())
}

fn check<'a>(samples: impl IntoIterator<Item = &'a &'a str>) {
    let (mut random, mut wrong) = (fastrand::Rng::with_seed(1), Vec::new());
    for sample in samples {
        let (typed, stored) = typed_and_stored(sample, &mut random);
        for (before, after) in [("", ""), ("Here is the rest.\n", "\n然后再看下一步。")] {
            let redacted = Redactor::default().redact(&format!("{before}{typed}{after}"));
            if *redacted != format!("{before}{stored}{after}") {
                wrong.push(format!("{typed:?} became {redacted:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_rule_masks_its_secrets_and_leaves_their_lookalikes() {
    for rule in RULES {
        assert!(rule.samples.iter().any(|sample| sample.contains('«')));
        assert!(rule.samples.iter().any(|sample| !sample.contains('«')));
    }
    check(RULES.iter().flat_map(|rule| rule.samples));
}

#[test]
fn all_that_the_rule_set_finds_is_masked() {
    check(&[
        "export OPENAI_API_KEY=«sk-proj-{100}»",
        "{\"client_secret\": \"«{32}»\"}",
        "npm login gave «npm_{36}»",
        "password: «letmein99»",
        "curl -u ann:«{16}» https://example.com",
    ]);
}

#[test]
fn hashes_paths_and_talk_about_secrets_stay() {
    check(&[
        "We deploy from commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "session 4b1d0c52-6f0e-4c7a-9d55-0a1b2c3d4e5f failed",
        "the key is in /home/ann/.config/app/secrets/api_key.txt",
        "Passwords must be at least 12 characters, and the token budget is 1200.",
        "Add a password reset email. The access token is short-lived.",
        "fn login(password: &str, token: Option<Token>)",
        "interface User { password: string; apiKey: string }",
        "api_key = os.environ[\"API_KEY\"]",
        "忘记密码的页面要改一下，密码至少 8 位，token 过期时间是 3600 秒",
    ]);
}

#[test]
fn the_users_patterns_apply_and_cannot_eat_a_mask() {
    let redactor = Redactor::new(&["ACME-[0-9]+".into(), "[A-Z]{8}".into(), "z*".into()]).unwrap();
    assert_eq!(&*redactor.redact("see ACME-42 now"), "see [REDACTED] now");
    assert!(Redactor::new(&["(".into()]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn redacting_twice_changes_nothing(
        pieces in prop::collection::vec(
            "password|密码|token| is |是|[:=] ?|[\"'`“”]|://|@|\\[REDACTED\\]|sk-|Bearer |[a-zA-Z0-9]{1,24}|[0-9]{4} |\\s|\\PC",
            0..24,
        )
    ) {
        let once = Redactor::default().redact(&pieces.concat());
        prop_assert_eq!(Redactor::default().redact(&once), once);
    }
}

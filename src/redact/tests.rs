use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::{Captures, Regex};

use super::{KnownSecrets, MASK, Redactor};

/// The samples of a file that come out wrong, alone or in the middle of a turn, and how many it has.
fn wrong_among(samples: &str) -> (Vec<String>, usize) {
    let (holes, marks) = (Regex::new(r"\{(h?)([0-9]+)\}").unwrap(), Regex::new("«[^»]*»").unwrap());
    let (mut random, mut wrong) = (fastrand::Rng::with_seed(1), Vec::new());
    let samples: Vec<&str> = samples.lines().filter(|line| !line.starts_with("# ")).collect();
    for sample in &samples {
        let filled = holes.replace_all(sample, |hole: &Captures| {
            let character = |_: u32| if hole[1].is_empty() { random.alphanumeric() } else { random.digit(16) };
            (0..hole[2].parse().unwrap()).map(character).collect::<String>()
        });
        let filled = filled.replace('⏎', "\n");
        let (previous, turn) = filled.split_once('⇒').unwrap_or(("", &filled));
        let surroundings = [("", ""), ("Here is the rest.\n", "\n然后再看下一步。")];
        wrong.extend(surroundings[..if previous.is_empty() { 2 } else { 1 }].iter().find_map(|(before, after)| {
            let typed = format!("{before}{}{after}", turn.replace(['«', '»'], ""));
            let (redacted, _) = Redactor::default().redact_turn(&typed, previous);
            (*redacted != format!("{before}{}{after}", marks.replace_all(turn, MASK)))
                .then(|| format!("{sample} became {:?}", &*redacted))
        }));
    }
    (wrong, samples.len())
}

#[test]
fn secrets_are_masked_and_their_lookalikes_stay() {
    for samples in [include_str!("../../fixtures/secrets/masked.txt"), include_str!("../../fixtures/secrets/kept.txt")]
    {
        let (wrong, _) = wrong_among(samples);
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

#[test]
fn a_secret_is_masked_where_it_recurs() {
    let (redacted, secrets) =
        Redactor::default().redact_turn("The password is Kettle#2031!, so try Kettle#2031! now", "");
    assert_eq!(&*redacted, "The password is [REDACTED], so try [REDACTED] now");
    let redactor = Redactor::default().with_known(KnownSecrets::of(&secrets).into());
    assert_eq!(&*redactor.redact("已用Kettle#2031连接, tool -xKettle#2031"), "已用[REDACTED]连接, tool -x[REDACTED]");
    assert_eq!(&*redactor.redact("Kettle#20314"), "Kettle#20314");
}

#[test]
fn a_password_that_is_also_a_name_is_masked_only_as_a_password() {
    for text in ["POSTGRES_PASSWORD=postgres", "DB_USER=teashop\nDB_PASSWORD=teashop"] {
        let (redacted, secrets) = Redactor::default().redact_turn(text, "");
        assert!(redacted.matches(MASK).count() == 1 && secrets.is_empty(), "{redacted}");
    }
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
            "password|密码|token|user|\\||,|/|\\\\|【|】| is |是|[:=] ?|[\"'`“”]|://|@|\\[REDACTED\\]|sk-|Bearer |[a-zA-Z0-9]{1,24}|[0-9]{4} |\\s|\\PC",
            0..24,
        )
    ) {
        let once = Redactor::default().redact(&pieces.concat());
        prop_assert_eq!(Redactor::default().redact(&once), once);
    }
}

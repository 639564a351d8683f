//! The classifier on pairs that it has not learned from, and whole histories played through the index and the ledger.

use jiff::{SignedDuration, Timestamp};
use memtail::internals::{Claim, Index, Ledger, ParsedClaim, Policy, Records, conflicts, relate};
use memtail::{Id, Kind, Memory, Project, Source, State};

use crate::labelled::{self, Pair, Tally};

const PLAIN: &str = include_str!("../../judge/pairs/held-out/plain.txt");
const CASUAL: [&str; 2] = [
    include_str!("../../judge/pairs/held-out/casual-en.txt"),
    include_str!("../../judge/pairs/held-out/casual-zh.txt"),
];

/// Claims in the order in which they were said, each with the project that it was said in.
struct History(Vec<(Claim, Project)>);

impl History {
    /// Each line is `PROJECT: text`, with a `*` after the project if the claim is global and `@ROLE` for a role.
    fn of(lines: &[&str]) -> Self {
        let read = |(second, line): (usize, &&str)| {
            let (place, text) = line.split_once(": ").unwrap();
            let (place, role) = place.split_once('@').map_or((place, None), |(place, role)| (place, Some(role.into())));
            let said_in = Project::of_source(place.trim_end_matches('*'));
            let claim = labelled::claim(text, second as i64).unwrap();
            let source = Source { session: place.into(), turn: String::new(), time: claim.time, key: claim.id };
            let project = (!place.ends_with('*')).then(|| said_in.clone());
            (Claim { project, role, source: Some(source), ..claim }, said_in)
        };
        Self(lines.iter().enumerate().map(read).collect())
    }

    /// Links each claim as it arrives, with those that have arrived before it.
    fn memories(&self) -> Vec<Memory> {
        let (mut index, mut records) = (Index::default(), Records::default());
        for (claim, said_in) in &self.0 {
            index.add(ParsedClaim::new(claim, Some(said_in.clone()), None));
            records.links.extend(index.links(claim.id, &[]));
            records.claims.push(claim.clone());
        }
        let policy = Policy { min_score_sum: 22, min_importance: 7, archive_progress_after: SignedDuration::MAX };
        Ledger::play(&records, policy, Timestamp::UNIX_EPOCH).memories().cloned().collect()
    }
}

/// Asserts which of the lines are active memories in the end.
#[track_caller]
fn still_true(lines: &[&str], expected: &[usize]) {
    let history = History::of(lines);
    let memories = history.memories();
    let is_active = |id: Id| memories.iter().any(|memory| memory.id == id && memory.state == State::Active);
    let active: Vec<usize> = (0..lines.len()).filter(|&line| is_active(history.0[line].0.id)).collect();
    assert_eq!(active, expected, "{lines:#?}");
}

#[test]
fn most_changes_are_followed_and_little_that_is_true_is_lost() {
    for (file, least_closed, most_lost) in [(PLAIN, 88.0, 8.0), (CASUAL[0], 55.0, 6.0), (CASUAL[1], 55.0, 6.0)] {
        let mut tally = Tally::default();
        for Pair { label, claims } in Pair::read_all(file).unwrap() {
            let [earlier, later] = claims.map(|claim| ParsedClaim::new(&claim, None, None));
            tally.count(label, relate(&earlier, &later).map(|link| link.relation));
        }
        assert!(tally.closed.percent() >= least_closed && tally.lost.percent() <= most_lost, "{tally}");
    }
}

#[test]
fn quantities_are_compared_with_their_units() {
    still_true(&["a: Exports are kept for 3 weeks", "a: Exports are kept for 3 years"], &[1]);
    still_true(&["a: The sync starts at 5am", "a: The sync starts at 5pm"], &[1]);
    still_true(&["a: 草稿保留 2 小时", "a: 草稿保留 2 天"], &[1]);
    still_true(&["a: Exports are kept for 21 days", "a: Exports are kept for 3 weeks"], &[0]);
}

#[test]
fn two_things_of_one_kind_each_keep_their_value() {
    still_true(&["a: The broker mq1 listens on port 5671", "a: The broker mq2 listens on port 5672"], &[0, 1]);
    still_true(&["a: Rack 4 holds 12 machines", "a: Rack 5 holds 20 machines"], &[0, 1]);
    still_true(&["a*: 我对核桃过敏", "a*: I am allergic to jackfruit"], &[0, 1]);
}

#[test]
fn a_request_closes_nothing_by_a_word_that_sounds_like_a_change() {
    let decision = "a: [decision] We decided to use Adyen for refunds";
    for request in ["show cancelled refunds in grey", "the refund amount is off", "make the refund handler return void"]
    {
        still_true(&[decision, &format!("a: [weak] {request}")], &[0]);
    }
}

#[test]
fn what_is_still_true_of_a_replaced_memory_is_kept() {
    let memories = History::of(&["a: The wiki is at 10.1.1.4, VPN only", "a: The wiki moved to 10.1.1.9"]).memories();
    assert_eq!((memories[0].state, &*memories[1].text), (State::Superseded, "The wiki moved to 10.1.1.9 (VPN only)"));
}

#[test]
fn a_way_of_working_is_found_again_in_other_words() {
    for [first, again] in
        [["add a test for the date filter", "does this need tests too"], ["改完更新下 README", "README 也要改"]]
    {
        let memories = History::of(&[&format!("a: [habit] {first}"), &format!("a: [habit] {again}")]).memories();
        assert_eq!((memories.len(), memories[0].sources.len()), (1, 2), "{first}");
    }
}

#[test]
fn a_projects_permission_leaves_a_global_rule_standing() {
    let lines = ["a*: [rule] Never force push", "a: [rule] You can force push now"];
    still_true(&lines, &[0, 1]);
    assert!(History::of(&lines).memories()[1].project.is_some());
}

#[test]
fn the_last_value_wins_even_if_it_is_the_first_again() {
    still_true(&["a: The port is 80", "a: The port is 81", "a: The port is 80"], &[2]);
}

#[test]
fn a_vague_change_replaces_only_its_best_match() {
    still_true(
        &["a: The billing service port is 7001", "a: The gateway port is 7002", "a: We moved the gateway to 7003"],
        &[0, 2],
    );
}

#[test]
fn a_retraction_takes_one_memory_and_a_sweep_takes_all() {
    let (choice, limit) =
        ("a: [decision] The export is built on DuckDB", "a: [rule] The export must end within 5 minutes");
    let scrap = "a: [retract] Scrap the decision about the export";
    still_true(&[choice, limit, scrap], &[1]);
    still_true(&[choice, limit, scrap, scrap], &[1]);
    still_true(&[choice, limit, "a: We use pnpm", "a: [retract] Forget all about the export"], &[2]);
}

#[test]
fn scratch_that_means_the_last_thing_said_in_its_conversation() {
    still_true(&["a: We use pnpm", "a: The port is 80", "a*: I eat no pork", "a: [retract] scratch that"], &[0, 2]);
}

#[test]
fn a_todo_that_comes_round_again_is_finished_again() {
    let (todo, done) = ("a: [todo] Renew the certificate", "a: [finish] renewed the certificate");
    still_true(&[todo, done, todo], &[2]);
    still_true(&[todo, done, todo, done], &[]);
}

#[test]
fn a_weak_claim_counts_only_by_what_it_replaces() {
    still_true(&["a: [weak] we moved to Postgres"], &[]);
    still_true(&["a: The database is MySQL", "a: [weak] we moved to Postgres"], &[1]);
}

#[test]
fn news_of_a_change_lasts_as_long_as_the_fact_that_it_replaces() {
    let memories = History::of(&["a: We host on Heroku", "a: [progress] We finished moving to Render"]).memories();
    assert_eq!((memories[0].state, memories[1].kind), (State::Superseded, Kind::Fact));
}

#[test]
fn a_new_job_ends_the_old_one_though_no_word_is_shared() {
    still_true(&["a*: I work at a bakery", "a*: I have a new job at Lindqvist"], &[1]);
}

#[test]
fn projects_and_roles_keep_apart() {
    still_true(&["a: The port is 80", "b: The port is 81", "b: [retract] forget the port"], &[0]);
    still_true(&["a*@support: Keep answers short", "a*@developer: Give detailed answers from now on"], &[0, 1]);
}

#[test]
fn a_projects_rule_outranks_a_global_one_without_retiring_it() {
    let lines = ["a*: [preference] I prefer tabs", "a: [rule] This repo is indented with spaces", "a: We use pnpm"];
    still_true(&lines, &[0, 1, 2]);
    let memories = History::of(&lines).memories();
    assert!(conflicts(&memories[0], &memories[1]) && !conflicts(&memories[0], &memories[2]));
}

#[test]
fn a_personal_fact_reconciles_whatever_reach_it_was_given() {
    still_true(&["a: I live in Leeds", "b*: I moved to Glasgow"], &[1]);
    still_true(&["a*: I take metformin", "b: [retract] forget what I said about my medication"], &[]);
    let memories = History::of(&["a*: I live in Leeds", "b: I moved to Glasgow"]).memories();
    assert_eq!((memories[0].superseded_by, &memories[1].project), (Some(memories[1].id), &None));
}

#[test]
fn a_repeat_that_says_more_gives_the_memory_its_words() {
    let memories = History::of(&["a: Use pnpm", "a: Always use pnpm here, never npm", "a: Use pnpm"]).memories();
    assert_eq!(
        (memories.len(), &*memories[0].text, memories[0].sources.len()),
        (1, "Always use pnpm here, never npm", 3)
    );
}

#[test]
fn any_order_of_arrival_gives_the_same_memories() {
    let texts: Vec<Vec<&str>> = PLAIN.lines().map(|line| line.split(" | ").skip(1).collect()).collect();
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines = Vec::new();
        for _ in 0..12 {
            let (pair, places) = (&texts[random.usize(..texts.len())], ["a", "a", "a*", "b", "b*"]);
            for text in pair.iter().cycle().take(random.usize(2..6)) {
                lines.push(format!("{}: {text}", places[random.usize(..places.len())]));
            }
        }
        random.shuffle(&mut lines);
        let mut history = History::of(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        let in_order = history.memories();
        random.shuffle(&mut history.0);
        assert!(history.memories() == in_order, "seed {seed}: {lines:#?}");
    }
}

proptest::proptest! {
    #[test]
    fn no_two_texts_panic(texts in proptest::array::uniform2("(is |to |use |not |from |owns |12 |redis |foo |, |的|换成|不|了|住在|叫|甲|三|天|前){0,10}")) {
        History::of(&[&format!("a: [todo] {}", texts[0]), &format!("a: {}", texts[0]), &format!("a: {}", texts[1]), &format!("a: [retract] {}", texts[1])]).memories();
    }
}

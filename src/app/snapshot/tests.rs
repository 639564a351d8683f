use fastrand::Rng;

use super::*;
use crate::base::clock;
use crate::config::Config;
use crate::domain::memory::{
    Act, Claim, Kind, Link, Origin, Patch, Reach, Reflection, Relation, Ruling, Source, State,
};
use crate::domain::project::{Project, Scope};
use crate::pipeline::distil::direct;
use crate::redact::Redacted;
use crate::store::{Store, Writer};

const CLAIMS: u64 = 24;
const TEXTS: [&str; 4] = ["The port is 1", "The port is 2 on staging", "Ship it tomorrow", "The port is 1 for now"];

/// Makes random changes to a few claims, so that they soon all bear on each other.
struct Changes {
    random: Rng,
    start: Timestamp,
    /// Whether a record may be given a time to be played at.
    redates: bool,
}

impl Changes {
    fn make_one(&mut self, store: &Writer) -> Result<()> {
        match self.random.u8(..30) {
            0 => store.delete_claim(self.claim_id()),
            1 => store.pin_claim_as(&self.claim()),
            2 => store.set_claim_vector(self.claim_id(), &Vector::quantize(&[1.0, self.random.f32()])),
            3 => store.set_links(self.claim_id(), &[]),
            4 => store.add_shared_link(&self.link()),
            5 => {
                let Link { earlier, later, relation, .. } = self.link();
                let rulings = vec![Ruling { earlier, later, relation: self.random.bool().then_some(relation) }];
                let reflection = Reflection { id: Id(self.random.u64(..3)), rulings, ..Reflection::default() };
                if self.random.bool() {
                    store.add_reflection(&reflection)
                } else {
                    store.delete_reflection(&reflection)
                }
            }
            6 => store.delete_action(self.action().id),
            7..10 => store.add_action(&self.action()),
            10 if self.redates => store.redate(self.claim_id(), self.time()),
            10..18 => store.add_claim(&self.claim()).map(drop),
            _ => store.add_link(&self.link()),
        }
    }

    fn claim_id(&mut self) -> Id {
        Id::of([self.random.u64(..CLAIMS).to_le_bytes()])
    }

    fn time(&mut self) -> Timestamp {
        self.start + SignedDuration::from_hours(self.random.i64(0..30))
    }

    fn project(&mut self) -> Option<Project> {
        self.pick(&["a", "a", "a", "b", ""]).get(..1).map(Project::of_source)
    }

    fn author(&mut self) -> Author {
        self.pick(&[Author::User, Author::User, Author::User, Author::Assistant, Author::Teammate("kim".into())])
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn claim(&mut self) -> Claim {
        let (id, time, session) = (self.claim_id(), self.time(), self.pick(&["x", "y", "z"]).to_owned());
        Claim {
            time,
            act: self.pick(&[Act::State, Act::State, Act::State, Act::State, Act::Retract, Act::Finish]),
            kind: self.pick(&[Kind::Fact, Kind::Progress, Kind::Todo, Kind::Preference]),
            project: self.project(),
            confidence: self.pick(&[0.1, 0.3, 0.8, 0.9, 1.0]),
            author: self.author(),
            origin: if is_wording(id) { Origin::Edit } else { self.pick(&[Origin::Judge, Origin::Model]) },
            source: Some(Source { session, turn: String::new(), time, key: id }),
            ..direct::claim(id, Redacted::stored(self.pick(&TEXTS).to_owned()), None)
        }
    }

    fn link(&mut self) -> Link {
        let relation = if self.random.bool() { Relation::Repeats } else { self.pick(Relation::ALL) };
        Link { earlier: self.claim_id(), later: self.claim_id(), relation, strength: self.pick(&[0.4, 0.7, 0.72, 1.0]) }
    }

    fn action(&mut self) -> Action {
        let (memory, other, project) = (self.claim_id(), self.claim_id(), Project::of_source("a"));
        let (mut id, mut patch) = (Id::of(["action", &self.random.u8(..12).to_string()]), Patch::default());
        match self.random.u8(..9) {
            _ if is_wording(other) => (id, patch.wording) = (other, Some(other)),
            0 => patch.reach = Some(self.project().map_or(Reach::Everywhere, Reach::Project)),
            1 => patch.confirms = Some(other),
            2 => (patch.state, patch.answers) = (Some(State::Dropped), vec![other]),
            3 => (id, patch.state) = (Action::retiring(memory), Some(State::Archived)),
            4 => patch.undoes = Some(Id::of(["action", &self.random.u8(..12).to_string()])),
            _ => patch.state = Some(self.pick(&[State::Active, State::Active, State::Candidate, State::Done])),
        }
        let change = match self.random.u8(..12) {
            0 => Change::EndProject(project),
            1 => Change::ResumeProject(project),
            2 => self.pick(&[Change::Withdraw(memory), Change::Reinstate(memory)]),
            _ => Change::Edit { memory, patch },
        };
        Action { id, time: self.time(), author: self.author(), change }
    }
}

fn is_wording(claim: Id) -> bool {
    claim.0.is_multiple_of(7)
}

fn described(ledger: &Ledger) -> String {
    let claims = (0..CLAIMS).map(|number| Id::of([number.to_le_bytes()]));
    let claims: Vec<_> = claims.map(|id| (id, ledger.outcome(id), ledger.memory(id).map(|it| it.id))).collect();
    let origins =
        [ledger.said_in("x"), ledger.moved_from(None)].map(|all| Vec::from_iter(all.iter().map(|it| it.wording)));
    format!("{:?}\n{claims:?}\n{origins:?}", Vec::from_iter(ledger.entries(&Scope::default())))
}

#[test]
fn a_snapshot_that_follows_changes_equals_one_that_is_played_from_nothing() {
    let seeds = std::env::var("MEMTAIL_TEST_SEEDS").ok().and_then(|range| {
        let (first, end) = range.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    });
    let (policy, mut followed_count, mut count) = (Config::default().policy(), 0, 0);
    for seed in seeds.unwrap_or(0..8) {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut snapshot) = (Store::new(folder.path()), None::<Arc<Snapshot>>);
        let start = clock::now() - SignedDuration::from_hours(40);
        let (mut changes, mut now) =
            (Changes { random: Rng::with_seed(seed), start, redates: seed % 8 == 7 }, clock::now());
        for step in 0..150 {
            store.write(|store| (0..changes.random.u8(1..4)).try_for_each(|_| changes.make_one(store))).unwrap();
            now += SignedDuration::from_hours(changes.pick(&[0, 0, 0, 0, 0, 100]));
            let check = |store: &Reader| {
                let vector_of = |claim| store.stored_claim(claim).unwrap()?.vector;
                let [followed, afresh] = [snapshot.as_ref(), None]
                    .map(|known| Snapshot::current(known, store, (policy, now), || Ok(vector_of)));
                let followed = followed?;
                assert_eq!(described(&followed.ledger), described(&afresh?.ledger), "seed {seed}, step {step}");
                if let Some(known) = snapshot.as_ref().filter(|_| !changes.redates) {
                    let changed = store.changed_since(known.cursor)?.unwrap();
                    let updated = known.ledger.updated((changed, false), store, (policy, now), vector_of)?;
                    (followed_count, count) = (followed_count + usize::from(updated.is_some()), count + 1);
                }
                Ok(followed)
            };
            snapshot = Some(store.read(check).unwrap());
        }
    }
    assert!(100 * followed_count >= 99 * count, "only {followed_count} of {count} were followed without a replay");
}

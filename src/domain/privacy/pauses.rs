//! The periods in which nothing is captured.
//!
//! A turn's date decides whether it was paused, but the clock can jump during a pause. So a pause holds until it ends
//! whatever the clock shows, and one that has ended doesn't come back.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// When the clock is found to be set back, it is assumed to have been so for this long.
const UNNOTICED: SignedDuration = SignedDuration::from_hours(1);

/// Past pauses are kept, since the transcripts can be read again at any time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pauses(Vec<Pause>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Pause {
    from: Timestamp,
    /// [`Timestamp::MAX`] while it lasts until resumed.
    until: Timestamp,
    #[serde(default)]
    state: PauseState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PauseState {
    #[default]
    Over,
    Running,
    /// An extra pause that covers the present, while the clock shows a time before the running pause began.
    StandingIn,
    /// Hours that the clock has shown during the running pause. They stay paused if the clock was ahead.
    Shown,
    /// The pause that was resumed last. Its end may come from a clock that was ahead.
    Resumed,
}

impl Pauses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The end of the pause that a moment falls in: [`Timestamp::MAX`] if it lasts until resumed.
    pub fn end_of(&self, time: Timestamp) -> Option<Timestamp> {
        let end = |pause: &Pause| if pause.state == PauseState::StandingIn { Timestamp::MAX } else { pause.until };
        self.0.iter().filter(|pause| pause.holds(time)).map(end).max()
    }

    pub fn overlap(&self, period: &RangeInclusive<Timestamp>) -> bool {
        self.0.iter().any(|pause| pause.from <= *period.end() && *period.start() < pause.until)
    }

    /// Starts a pause. `latest` is the date of the latest turn: a clock that is far behind it may jump over the whole
    /// history when it is corrected, and the pause must not cover all of that.
    pub fn begin(&mut self, now: Timestamp, until: Timestamp, latest: Timestamp) {
        self.resume(now);
        self.0.iter_mut().filter(|pause| pause.from <= now).for_each(|pause| pause.state = PauseState::Over);
        let mut from = now;
        if until == Timestamp::MAX && latest > now + DAY {
            self.0.push(Pause { from, until: now + DAY, state: PauseState::StandingIn });
            from = latest + SignedDuration::from_millis(1);
        }
        self.0.push(Pause { from, until, state: PauseState::Running });
    }

    pub fn resume(&mut self, now: Timestamp) {
        self.0.retain(|pause| pause.state != PauseState::Shown || pause.from > now);
        for pause in self.0.iter_mut().filter(|pause| pause.is_running() || pause.holds(now)) {
            // If the clock was set back during the pause, its true length is unknown, so a day is assumed.
            let end = if pause.from > now { pause.from + DAY } else { now };
            (pause.until, pause.state) = (pause.until.min(end), PauseState::Resumed);
        }
    }

    /// The pauses, corrected after a clock jump so that `now` is paused or not as the user meant. `None` if unchanged.
    pub fn adjusted_to(&self, now: Timestamp) -> Option<Self> {
        let (mut pauses, mut added) = (self.0.clone(), Vec::new());
        let has_stand_in = pauses.iter().any(|pause| pause.state == PauseState::StandingIn && pause.from <= now);
        let begins = pauses.iter().find(|pause| pause.until == Timestamp::MAX).map_or(now, |open| open.from);
        for pause in &mut pauses {
            match pause.state {
                PauseState::Resumed if pause.holds(now) => {
                    // Keep its last day paused: transcripts may hold turns that the wrong clock dated then.
                    let last_day = Pause { from: pause.until - DAY, ..*pause };
                    added.extend((last_day.from > now).then_some(last_day));
                    pause.until = now;
                }
                PauseState::StandingIn if (pause.from..begins).contains(&now) && pause.until < now + DAY / 2 => {
                    pause.until = begins.min(now + DAY);
                }
                _ if pause.until == Timestamp::MAX && pause.from > now && !has_stand_in => {
                    let from = now - UNNOTICED.min(pause.from.duration_since(now));
                    added.push(Pause { from, until: begins.min(now + DAY), state: PauseState::StandingIn });
                }
                PauseState::Running if pause.from > now && pause.until < Timestamp::MAX => {
                    added.push(Pause { from: now, until: now + pause.until.duration_since(pause.from), ..*pause });
                    pause.state = PauseState::Over;
                }
                PauseState::Running if pause.until <= now => pause.state = PauseState::Over,
                _ => {}
            }
        }
        let is_shown = |pause: &Pause| pause.state == PauseState::Shown && pause.holds(now);
        if begins + DAY < now && !pauses.iter().any(is_shown) {
            added.push(Pause { from: now - UNNOTICED, until: now + DAY / 2, state: PauseState::Shown });
        }
        pauses.extend(added);
        (pauses != self.0).then_some(Self(pauses))
    }
}

impl Pause {
    fn holds(&self, time: Timestamp) -> bool {
        (self.from..self.until).contains(&time)
    }

    fn is_running(&self) -> bool {
        matches!(self.state, PauseState::Running | PauseState::StandingIn | PauseState::Shown)
            || self.until == Timestamp::MAX
    }
}

//! Counts the tokens of each day, and keeps them under the cap.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::app::App;
use crate::language::text::tokens_in;
use crate::models::llm::{Completion, Failure, Question, Usage};
use crate::store::Spent;

/// No count above this is believed.
const MAX_TOKENS: u64 = 10_000_000;

pub fn today() -> Date {
    TimeZone::system().to_datetime(Timestamp::now()).date()
}

/// The most that a request can cost. It is booked before sending, so that a crash can't hide it from the cap.
pub struct Charge {
    day: Date,
    booked: Usage,
}

impl Charge {
    pub fn make(app: &App, question: &Question, reply_tokens: u32) -> Result<Self> {
        let input = (tokens_in(&question.instructions) + tokens_in(&question.data)) as u64;
        let charge = Self { day: today(), booked: Usage { input, output: reply_tokens.into() } };
        let (most, cap) = (input + charge.booked.output, app.config().summary.daily_tokens);
        ensure!(most <= cap, "daily_tokens under [summary] is less than one request and its reply_tokens can take");
        ensure!(
            app.store.read(|store| store.spent(Some(charge.day)))?.tokens() + most <= cap,
            "today's {cap} tokens for the language model are spent; the rest waits until midnight, \
             or for a higher daily_tokens under [summary]"
        );
        charge.book(app, 1, Usage::default(), charge.booked)?;
        Ok(charge)
    }

    pub fn correct(self, app: &App, outcome: &Result<Completion, Failure>) -> Result<()> {
        let (requests, used) = match outcome {
            Ok(Completion { usage: Some(usage), .. }) if usage.input > 0 => (0, *usage),
            Ok(Completion { text: Ok(text), .. }) => (0, Usage { output: tokens_in(text) as u64, ..self.booked }),
            Err(failure) if !failure.fault.may_have_cost() => (-1, Usage::default()),
            _ => return Ok(()),
        };
        self.book(app, requests, self.booked, used)
    }

    fn book(&self, app: &App, requests: i64, before: Usage, after: Usage) -> Result<()> {
        let change = |before: u64, after: u64| after.min(MAX_TOKENS) as i64 - before.min(MAX_TOKENS) as i64;
        let (input_tokens, output_tokens) = (change(before.input, after.input), change(before.output, after.output));
        app.store.write(|store| store.add_spending(self.day, Spent { requests, input_tokens, output_tokens }))
    }
}

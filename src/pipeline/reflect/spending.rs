//! Counts the tokens of each day, and keeps automatic requests under the cap.

use anyhow::{Result, ensure};
use jiff::civil::Date;

use crate::app::App;
use crate::base::clock;
use crate::language::text::{self, tokens_in};
use crate::models::llm::{Completion, Failure, Question, Usage};
use crate::store::Spent;

/// A token count from a server is capped at this.
const MAX_TOKENS: u64 = 10_000_000;

pub fn today() -> Date {
    text::day(clock::now())
}

/// The most that a request can cost.
pub fn bound(question: &Question, reply_tokens: u32) -> Spent {
    let input_tokens = (tokens_in(&question.instructions) + tokens_in(&question.data)) as i64;
    Spent { requests: 1, input_tokens, output_tokens: reply_tokens.into() }
}

/// What a request did cost. One that got no count and no answer, as after a timeout, is taken to have cost the most.
pub fn cost(outcome: &Result<Completion, Failure>, bound: Spent) -> Spent {
    match outcome {
        Ok(Completion { usage: Some(Usage { input, output }), .. }) if *input > 0 => {
            let [input_tokens, output_tokens] = [input, output].map(|&count| count.min(MAX_TOKENS) as i64);
            Spent { requests: 1, input_tokens, output_tokens }
        }
        Ok(Completion { text: Ok(text), .. }) => Spent { output_tokens: tokens_in(text) as i64, ..bound },
        Err(failure) if !failure.fault.may_have_cost() => Spent::default(),
        _ => bound,
    }
}

/// A request's bound, booked before sending so that a crash can't hide it from the cap.
pub struct Reservation {
    day: Date,
    bound: Spent,
}

impl Reservation {
    pub fn make(app: &App, bound: Spent) -> Result<Self> {
        let (day, cap) = (today(), app.config().summary.daily_tokens);
        ensure!(
            bound.tokens() <= cap,
            "daily_tokens under [summary] is less than one request and its reply_tokens can take"
        );
        ensure!(
            app.store.read(|store| store.spent(Some(day)))?.tokens() + bound.tokens() <= cap,
            "today's {cap} tokens for the language model are spent; the rest waits until midnight, \
             or for a higher daily_tokens under [summary]"
        );
        app.store.write(|store| store.add_spending(day, bound))?;
        Ok(Self { day, bound })
    }

    pub fn settle(self, app: &App, outcome: &Result<Completion, Failure>) -> Result<()> {
        let (cost, bound) = (cost(outcome, self.bound), self.bound);
        let correction = Spent {
            requests: cost.requests - bound.requests,
            input_tokens: cost.input_tokens - bound.input_tokens,
            output_tokens: cost.output_tokens - bound.output_tokens,
        };
        app.store.write(|store| store.add_spending(self.day, correction))
    }
}

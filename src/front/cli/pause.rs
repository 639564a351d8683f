//! `pause` and `resume`.

use anyhow::Result;
use clap::Args;
use jiff::Span;
use jiff::tz::TimeZone;

use super::output::say;
use crate::base::clock;
use crate::service::SetBoundary;
use crate::service::daemon::client::Client;

#[derive(Args)]
pub struct PauseArgs {
    /// Resume by itself after this long, such as 30m, 2h or 1d
    #[arg(long = "for", value_name = "TIME")]
    length: Option<Span>,
}

impl PauseArgs {
    pub fn run(self, client: &Client) -> Result<()> {
        let now = clock::now().to_zoned_datetime(TimeZone::system());
        let until = self.length.map(|length| now.checked_add(length.abs())).transpose()?;
        set_everywhere(client, SetBoundary::Pause { until: until.as_ref().map(|until| until.timestamp()) })?;
        let end = until.map_or("`memtail resume`".to_owned(), |until| until.strftime("%F %H:%M").to_string());
        say!("Paused until {end}. What is said meanwhile is never read.")
    }
}

pub fn resume(client: &Client) -> Result<()> {
    set_everywhere(client, SetBoundary::Resume)?;
    say!("Capture goes on.")
}

/// A pause holds for the projects that have stores of their own, too.
fn set_everywhere(client: &Client, change: SetBoundary) -> Result<()> {
    client.call(change)?;
    client.own_stores().map(drop)
}

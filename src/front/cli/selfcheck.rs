//! `selfcheck`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use console::style;

use super::output::{
    one_line, say, {self},
};
use crate::config::Paths;
use crate::front::selfcheck::{
    Verdict, {self},
};

#[derive(Args)]
pub struct Selfcheck {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Selfcheck {
    pub fn run(self, paths: &Paths) -> Result<ExitCode> {
        let mut findings = Vec::new();
        for finding in selfcheck::run(paths) {
            if !self.json {
                let verdict = match finding.verdict {
                    Verdict::Ok => style("ok  ").green(),
                    Verdict::Note => style("note").yellow(),
                    Verdict::Failed => style("FAIL").red().bold(),
                };
                say!("{verdict}  {:<12} {}", finding.name, one_line(&finding.found))?;
                finding.fix.iter().try_for_each(|fix| say!("{:19}Fix: {}", "", one_line(fix)))?;
            }
            findings.push(finding);
        }
        if self.json {
            output::json(&findings)?;
        }
        Ok(if findings.iter().any(|it| it.verdict == Verdict::Failed) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

//! `selfcheck`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use console::style;

use super::output::{self, one_line, say};
use crate::config::Paths;
use crate::front::selfcheck::{self, CheckVerdict};

#[derive(Args)]
pub struct SelfcheckArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl SelfcheckArgs {
    pub fn run(self, paths: &Paths) -> Result<ExitCode> {
        let mut findings = Vec::new();
        for finding in selfcheck::run(paths) {
            if !self.json {
                let verdict = match finding.verdict {
                    CheckVerdict::Ok => style("ok  ").green(),
                    CheckVerdict::Note => style("note").yellow(),
                    CheckVerdict::Failed => style("FAIL").red().bold(),
                };
                say!("{verdict}  {:<12} {}", finding.name, one_line(&finding.found))?;
                finding.fix.iter().try_for_each(|fix| say!("{:19}Fix: {}", "", one_line(fix)))?;
            }
            findings.push(finding);
        }
        if self.json {
            output::json(&findings)?;
        }
        Ok(if findings.iter().any(|it| it.verdict == CheckVerdict::Failed) {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        })
    }
}

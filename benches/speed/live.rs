//! The daemon while conversations go on, while it catches up, and while nothing happens.

use std::io::Write;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use crate::history::{Client, Transcript};
use crate::home::{Home, Process, wait_for};
use crate::report::{figure, seconds, spread};
use crate::talk::Talk;

const SOAK_APPENDS: usize = 100_000;
const APPENDS_PER_CONVERSATION: usize = 200;

/// After this long, the daemon has digested the last conversations, and released its caches.
const UNTIL_IDLE: Duration = Duration::from_secs(130);

/// How much the daemon's memory may grow over the soak's second half.
const MAX_GROWTH_MB: f64 = 5.0;

/// From writing a turn until a `search` command has printed it.
pub fn append_to_searchable(home: &Home) -> Result<()> {
    let mut file = begin(home, &mut Talk::new(4))?;
    let mut time_one = |number| {
        let word = format!("heron{number}kestrel");
        file.user(&format!("Look at {word} please."));
        thread::sleep(Duration::from_millis(50));
        append(home, &mut file)?;
        seconds(|| wait_for(Duration::ZERO, || Ok(home.run(&["search", "--json", &word])?.contains(&word))))
    };
    let times = (0..40).map(|number| Ok(time_one(number)?.0)).collect::<Result<_>>()?;
    spread("an appended turn is searchable", times);
    Ok(())
}

pub fn idle(home: &Home, daemon: &Process) -> Result<()> {
    home.wait_until_done(&["capture", "distil", "embed", "upkeep"])?;
    thread::sleep(Duration::from_secs(3));
    memory("just after use", daemon)?;
    for (label, time) in [("CPU as conversations go quiet", UNTIL_IDLE), ("CPU, idle", Duration::from_mins(1))] {
        let before = daemon.cpu_time()?;
        thread::sleep(time);
        figure(label, format!("{:.3}%", 100.0 * (daemon.cpu_time()? - before).div_duration_f64(time)));
    }
    memory("idle", daemon)
}

/// A new user's first start: prompts come while the whole history is read and distilled.
pub fn catch_up(home: &Home, queries: &[String]) -> Result<()> {
    fs::remove_dir_all(home.data())?;
    let (start, daemon, mut talk) = (Instant::now(), home.start_daemon()?, Talk::new(5));
    let (mut hooks, mut searches) = (Vec::new(), Vec::new());
    while hooks.len() % 10 != 0 || home.is_busy(&["capture", "distil"])? {
        thread::sleep(Duration::from_millis(40));
        talk.pick_language();
        let (session, prompt, query) = (talk.uuid(), talk.say("prompt"), &queries[hooks.len() % queries.len()]);
        hooks.push(seconds(|| home.hook(&session, &prompt))?.0);
        thread::sleep(Duration::from_millis(40));
        searches.push(seconds(|| home.run(&["search", "--all-projects", "--", query]))?.0);
    }
    figure("read and distilled", format!("{:.1} s", start.elapsed().as_secs_f64()));
    spread("hook meanwhile, first prompt", hooks);
    spread("search --all-projects meanwhile", searches);
    home.wait_until_done(&["upkeep"])?;
    thread::sleep(Duration::from_secs(5));
    memory("afterwards, embedding turns", &daemon)
}

/// Fails if a turn is lost, descriptors pile up, or idle memory grows.
pub fn soak(home: &Home) -> Result<()> {
    fs::create_dir_all(home.project())?;
    let mut talk = Talk::new(6);
    let mut file = begin(home, &mut talk)?;
    let (daemon, mut samples) = (home.start_daemon()?, Vec::new());
    for number in 1..=SOAK_APPENDS {
        match number % 4 {
            1 if number % 200 == 1 => file.user(&talk.say("lasting")),
            1 => file.user(&talk.say("prompt")),
            0 => file.assistant(&talk.say("answer")),
            _ => file.assistant(&talk.say("aside")),
        }
        append(home, &mut file)?;
        thread::sleep(Duration::from_micros(300));
        if number % APPENDS_PER_CONVERSATION == 0 {
            file = begin(home, &mut talk)?;
            home.hook(&talk.uuid(), &talk.say("prompt"))?;
            home.run(&["search", "--", &talk.say("query")])?;
        }
        if number % (SOAK_APPENDS / 10) == 0 {
            home.wait_until_done(&["capture", "distil", "upkeep"])?;
            let is_compared = number % (SOAK_APPENDS / 2) == 0;
            if is_compared {
                home.wait_until_done(&["embed"])?;
            }
            thread::sleep(if is_compared { UNTIL_IDLE } else { Duration::from_secs(3) });
            let (megabytes, descriptors) = (daemon.megabytes("RssAnon")?, daemon.descriptors()?);
            let label = format!("after {number} appends{}", if is_compared { ", idle" } else { "" });
            figure(&label, format!("{megabytes:.0} MB private, {descriptors} descriptors"));
            samples.push((megabytes, descriptors));
        }
    }
    let (halfway, last) = (samples[4], samples[9]);
    ensure!(home.json(&["status", "--json"])?["turns"] == SOAK_APPENDS, "turns were lost or doubled");
    ensure!(last.0 - halfway.0 < MAX_GROWTH_MB && last.1 <= halfway.1 + 4, "the daemon leaks");
    Ok(())
}

fn memory(when: &str, daemon: &Process) -> Result<()> {
    let (private, peak) = (daemon.megabytes("RssAnon")?, daemon.megabytes("VmHWM")?);
    figure(&format!("memory, {when}"), format!("{private:.0} MB private; at most {peak:.0} MB were resident"));
    Ok(())
}

fn begin(home: &Home, talk: &mut Talk) -> Result<Transcript> {
    talk.pick_language();
    let file = Transcript::new(Client::ClaudeCode, talk.uuid(), home.project(), Timestamp::now());
    fs::create_dir_all(file.path(&home.path).with_file_name(""))?;
    Ok(file)
}

fn append(home: &Home, file: &mut Transcript) -> Result<()> {
    Ok(memtail::internals::open_private(&file.path(&home.path))?.write_all(&std::mem::take(&mut file.lines))?)
}

//! A conversation in words, the same for the terminal and for a model.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::language::text;
use crate::retrieve::context::Conversation;
use crate::service::LoggedConversation;

/// The length of a shortened UUID. Codex's ids start with the time, so shorter prefixes would often collide.
const SHORT_UUID: usize = 13;

pub fn short_id(session: &str) -> &str {
    let is_uuid = session.len() == 36 && session.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_uuid { &session[..SHORT_UUID] } else { session }
}

pub fn in_a_line(conversation: &LoggedConversation, with_project: bool) -> String {
    let LoggedConversation { session, client, project, branch, ended, topic, last_report, files, commits, .. } =
        conversation;
    let place = with_project.then(|| project.short_name()).into_iter().chain(branch.as_deref());
    let labels: Vec<&str> = [&**client].into_iter().chain(place).collect();
    let details = [
        ("", topic.as_slice()),
        ("Last report: ", last_report.as_slice()),
        ("Commits: ", commits),
        ("Edited: ", files),
    ];
    let details = details.iter().filter(|(_, texts)| !texts.is_empty());
    let details: Vec<String> =
        details.map(|(label, texts)| format!("{label}{}", text::excerpt(&texts.join(", "), 200))).collect();
    format!("- [id {}, {}, {}] {}", short_id(session), text::day(*ended), labels.join(", "), details.join(" | "))
}

/// Labels, each with its lines. A label that has none is left out.
pub fn conversation(conversation: &Conversation) -> Vec<(&'static str, Vec<String>)> {
    let (digest, summary, work) = (&conversation.digest, &conversation.digest.summary, &conversation.digest.work);
    let minute = |time: Timestamp| TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string();
    let memories = [&conversation.decisions, &conversation.preferences, &conversation.todos].into_iter().flatten();
    let mut parts = vec![
        ("Conversation", vec![format!("{} ({})", digest.session, digest.client)]),
        ("Title", lines(digest.title.as_deref())),
        ("Project", lines([&digest.project])),
        ("Branch", lines(&work.branch)),
        ("When", vec![format!("{} to {}", minute(digest.started), minute(digest.ended))]),
        ("Began with", lines(summary.topic.as_deref())),
        ("Approved plan", lines(&work.goal)),
        ("Conclusions", lines(summary.conclusions.iter().map(|text| &**text))),
        ("Last request", lines(summary.last_request.as_deref())),
        ("Last report", lines(summary.last_report.as_deref())),
        ("Plan", lines(&work.plan)),
        ("Left open", lines(summary.open.iter().map(|text| &**text))),
        (
            "Last failing",
            lines(work.failing.iter().flat_map(|it| [&it.command, &it.error]).filter(|it| !it.is_empty())),
        ),
        ("Files edited", lines(&work.files)),
        ("Commits", lines(&work.commits)),
        ("Pull requests", lines(&work.pull_requests)),
        ("Worked", lines(work.commands.iter().map(|working| &working.command))),
        ("Memories", lines(memories.map(|memory| memory.headline()))),
        ("Resume", lines(&conversation.resume)),
    ];
    parts.retain(|(_, lines)| !lines.is_empty());
    parts
}

fn lines(texts: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    texts.into_iter().map(|text| text.to_string()).collect()
}

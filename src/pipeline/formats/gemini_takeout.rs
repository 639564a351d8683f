//! Gemini's activity in Google Takeout. It lists exchanges, newest first, so each is a conversation of its own.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::transcript::Identity;
use super::{Format, Json, Transcript, words};
use crate::base::id::Id;
use crate::base::pattern;
use crate::domain::turn::Speaker;

pub static FORMAT: Format =
    Format { name: "gemini-takeout", recognises: is_gemini, read, typed: str::to_owned, ..Format::DEFAULT };

/// The words before a prompt in an activity's title, which is in the account's language.
const PROMPTED: &[&str] = &["Prompted", "Asked", "已提示", "提示", "已发出提示"];

static TAG: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"<(/?\w+)[^>]*>"));
static BLANK_LINES: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"\n\s*\n"));

fn is_gemini(activity: &Json) -> bool {
    let names_it = |name| activity["header"].mentions(name) || activity["products"].mentions(name);
    activity["title"].exists() && activity["time"].exists() && (names_it("Gemini") || names_it("Bard"))
}

fn read(activity: &Json, transcript: &mut Transcript) {
    let title = activity["title"].text();
    let reply = words::join(activity["safeHtmlItem"].items().iter().map(|item| plain_text(&item["html"].text())));
    let prompt = PROMPTED.iter().find_map(|start| title.strip_prefix(start)?.strip_prefix([' ', '\u{a0}', ':', '：']));
    // Other activities, such as giving feedback, have neither a prompt nor a reply.
    let Some(prompt) = prompt.or((!reply.is_empty()).then_some(&*title)).filter(|_| is_gemini(activity)) else {
        return;
    };
    transcript.begin_conversation(Id::of([activity["time"].word(), prompt]).to_string());
    transcript.date(&activity["time"]);
    transcript.seed_with_time();
    transcript.say(Speaker::User, prompt, Identity::NEXT);
    transcript.say(Speaker::Assistant, &reply, Identity::NEXT);
}

fn plain_text(html: &str) -> String {
    let text = TAG.replace_all(html, |tag: &Captures| match &tag[1] {
        "li" => "- ",
        "/td" | "/th" => " ",
        "br" | "hr" | "/p" | "/li" | "/tr" | "/pre" | "/div" | "/h1" | "/h2" | "/h3" | "/h4" => "\n",
        _ => "",
    });
    html_escape::decode_html_entities(&BLANK_LINES.replace_all(&text, "\n")).into_owned()
}

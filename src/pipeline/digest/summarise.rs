//! Picks the sentences that say what a conversation was for, what came of it and what was left.

use super::details;
use super::prose::{self, Form, Sentence};
use crate::base::pattern::Pattern;
use crate::domain::memory::digest::Summary;
use crate::domain::turn::{InputMode, Speaker, Turn};
use crate::language::text;
use crate::models::judge::orders;
use crate::redact::Redactor;

const MAX_CONCLUSIONS: usize = 4;
const MAX_OPEN: usize = 4;

/// In characters.
const MAX_LINE: usize = 200;
const LAST_REPORT: usize = 360;

/// Words that approve, thank or ask for a chore. A request with only these doesn't say what the work is.
static SMALL_TALK: Pattern = Pattern::new(&[
    r"(?i)\b(?:y|yes|yeah|yep|yup|no|nope|ok|okay|oki|sure|fine|good|great|cool|nice|perfect|thanks?|thx|please|pls|hi|hello|hey|go|ahead|on|do|it|that|this|them|both|all|and|the|now|then|so|can|you|we|let'?s|sounds|looks|lgtm|continue|proceed|again|try|changes?|commit|push|done|works|where|did|were|leave|left|off)\b",
    "好的?|可以|行|嗯|是的?|对|谢谢|你好|继续|就这样|就这么办|没问题|提交|推送|代码|一下|帮我|请|吧|了|上次|做到哪",
]);

/// A whole sentence that only acknowledges, or announces what follows.
static ACKNOWLEDGEMENT: Pattern = Pattern::new(&[
    r"(?i)^(?:(?:all )?(?:done|set|good|fixed)|perfect|great|excellent|sure|ok(?:ay)?|got it|noted|understood|will do|agreed|right|yes|no problem|of course|absolutely|sounds good|makes sense|(?:good|great|nice|fair) (?:catch|point|call|question|idea)|you're (?:absolutely )?(?:right|welcome)|thanks?(?: you)?)[.!]*$",
    r"^(?:got it|noted|understood|(?:ok(?:ay)?, |sure, )?I'll (?:remember|keep|use|stick))\b",
    r"^(?:here(?:'s| is| are)\b.*[:…]|(?:a |quick )?summary(?: of [^.]*)?|what (?:I )?(?:changed|did|was \w+)|(?:key |the )?changes(?: made| are)?|updated|files (?:modified|changed)|I(?:'ve| have)? (?:made|implemented|done)|overview|results?|done)[:.]?$",
    r"^(?:let me know|feel free|is there anything|anything else)",
    "^(?:好的?|收到|明白了?|没问题|完成了?|已完成|搞定了?|不客气|你说得对|总结|改动(?:如下)?|以下是[^。]*|具体如下)[。！：]*$",
    "^(?:好的，|收到，|明白，)?(?:已?记住|已?记下|我会记住|以后|之后)|^(?:如果?还?有|有任何|还有其他).*(?:告诉我|随时|吗)",
]);

/// A sentence that only says that checks passed or a commit was made. It is kept only in the last report.
static BOOKKEEPING: Pattern = Pattern::new(&[
    r"(?i)^(?:[A-Za-z0-9',-]+ ){0,7}(?:pass(?:es|ed|ing)?|clean|green)(?: now)?(?: \([^)]*\))?[.!]?$",
    r"^(?:.{0,30} )?(?:committed as|commit created|commits? ahead of)\b",
    "^.{0,12}(?:测试|检查|构建).{0,6}通过了?[。！]?$|^已提交",
]);

static OUTCOME: Pattern = Pattern::new(&[
    r"(?i)\b(?:done|fixed|added|updated|created|implemented|removed|deleted|renamed|moved|replaced|changed|refactored|migrated|bumped|merged|pushed|committed|deployed|published|released|reverted|resolved|wrote|rewrote|switched|applied|addressed|completed?|pass(?:es|ed|ing)?|root cause|the (?:issue|problem|bug|cause) (?:is|was)|caused by|turns out|found)\b",
    "已|完成|修复|修好|改成|改为|新增|添加了|加了|删除了|通过|原因是|根因|问题出在|结论|搞定",
]);

/// The assistant says what it is about to do. A turn that ends on this was interrupted.
static NARRATION: Pattern = Pattern::new(&[
    r"(?i)^(?:now,? |first,? |next,? )?(?:let me|let's|I'll|I will|I need to|I'm going to)\b",
    "^(?:现在|接下来)?(?:让我|我来|我先)",
]);

static WORK_LEFT: Pattern = Pattern::new(&[
    r"(?i)\b(?:still (?:open|needs?|to do|missing|fails?|failing|pending|outstanding)|next steps?|left to do|what's left|not (?:yet|been) \w+|haven't \w+|you(?:'ll| will| still| may)? need to|follow-ups?|ready (?:to|for) (?:push|commit|merge|review|deploy))\b",
    r"^(?:(?:remaining|outstanding|open)(?: (?:items|questions|issues|work|tasks))?|todo|to do|next(?: up)?|not done)(?::|$)",
    r"^(?:do you )?want me to|^(?:would you like|should I|shall I)\b",
    "下一步|还需要?|还没|尚未|还剩|剩下|剩余|待办|待完成|未完成|遗留|要不要我|需要我|是否需要",
]);

/// What a client writes in the assistant's name when no answer came.
static NO_ANSWER: Pattern = Pattern::new(&[
    r"(?i)^(?:you(?:'ve|'re| have| are) (?:hit|reached|out of) (?:your )?[^.]{0,20}(?:limit|usage)|[^.]{0,20}(?:usage|rate|hour|weekly|session) limit (?:reached|exceeded))",
    r"^(?:API error|prompt is too long|no response requested|credit balance is too low|request timed out|invalid API key|not logged in)",
]);

/// The start of a request that takes back the one before it.
static OVERRULING: Pattern =
    Pattern::new(&[r"(?i)^(?:no|nope|not|wait|actually|rather)\b|\binstead\b", "^不|改成|换成"]);

/// One request, with the approvals and chores that followed it.
#[derive(Default)]
struct Episode<'a> {
    request: Option<String>,
    /// The request is too short to say what the work is: "do 2.4.0", "no, 16".
    is_terse: bool,
    /// The assistant's last turn before each of the user's next ones. Empty where it said nothing.
    reports: Vec<&'a str>,
}

pub fn summarise(turns: &[&Turn], redactor: &Redactor) -> Summary {
    // `/reflect` and `/recall` are not part of the work.
    let is_work = |exchange: &&[&Turn]| !matches!(orders::command(&exchange[0].text), Some(("reflect" | "recall", _)));
    let exchanges = turns.chunk_by(|_, next| next.speaker != Speaker::User);
    let turns: Vec<&Turn> = exchanges.filter(is_work).flatten().copied().collect();
    let mut tasks = tasks(&turns);
    let first = |terse: bool| tasks.iter().filter(|task| task.is_terse == terse).find_map(|task| task.request.clone());
    let topic = first(false).or_else(|| first(true));
    let last = tasks.pop().unwrap_or_default();
    let (last_report, open) = where_it_stopped(&last);
    let mut conclusions: Vec<String> =
        tasks.iter().rev().filter_map(|task| conclusion(&task.reports)).take(MAX_CONCLUSIONS).collect();
    conclusions.dedup();
    conclusions.reverse();
    let last_request = last.request.filter(|request| Some(request) != topic.as_ref());

    let requests = turns.iter().filter(|turn| turn.speaker == Speaker::User).map(|turn| &*turn.text).take(1);
    let reports = tasks.iter().flat_map(|task| &task.reports).chain(&last.reports).copied();
    let texts: Vec<&str> = requests.chain(reports).collect();
    // Taking markup out can put a secret next to the word that gives it away.
    let redact = |text: String| redactor.redact(&text);
    let redact_all = |texts: Vec<String>| texts.into_iter().map(redact).collect();
    Summary {
        topic: topic.map(redact),
        conclusions: redact_all(conclusions),
        last_request: last_request.map(redact),
        last_report: last_report.map(redact),
        open: redact_all(open),
        files: redact_all(details::files(&texts)),
        commands: redact_all(details::commands(&texts)),
        numbers: redact_all(details::numbers(&texts)),
    }
}

fn tasks<'a>(turns: &[&'a Turn]) -> Vec<Episode<'a>> {
    let (mut tasks, mut current) = (Vec::<Episode>::new(), Episode { reports: vec![""], ..Episode::default() });
    for turn in turns {
        match turn.speaker {
            Speaker::Assistant if !is_no_answer(&turn.text) => {
                // What was reported before the correction no longer stands.
                if let Some(overruled) = tasks.last_mut().filter(|_| current.overrules()) {
                    overruled.reports.clear();
                }
                _ = current.reports.last_mut().map(|report| *report = &turn.text);
            }
            // An answer in a form belongs to the request that led to the question.
            Speaker::User if turn.manner != InputMode::Picked => match Episode::opened_by(&turn.text) {
                Some(next) => tasks.push(std::mem::replace(&mut current, next)),
                None => current.reports.push(""),
            },
            _ => {}
        }
    }
    tasks.push(current);
    tasks
}

impl Episode<'_> {
    /// `None` if the turn only approves, thanks or asks for a chore.
    fn opened_by(turn: &str) -> Option<Self> {
        let sentences = prose::sentences(turn);
        let full =
            prose::join(sentences.iter().skip_while(|sentence| letters_of_substance(&sentence.text) < 8), MAX_LINE);
        let is_terse = full.is_none();
        let says_something = |terse: &String| letters_of_substance(terse) > 1 || terse.contains(char::is_numeric);
        let request = full.or_else(|| prose::join(&sentences, MAX_LINE).filter(says_something))?;
        Some(Self { request: Some(request), is_terse, reports: vec![""] })
    }

    fn overrules(&self) -> bool {
        // A bare number picks from a list, and corrects nothing.
        let gives_value = |order: &str| order.contains(char::is_numeric) && order.len() > 2;
        self.is_terse && self.request.as_deref().is_some_and(|order| gives_value(order) || OVERRULING.is_match(order))
    }
}

/// Whether a sentence of a reply only acknowledges, or says what the assistant is about to do.
pub fn is_filler(sentence: &Sentence) -> bool {
    let is_prose = !matches!(sentence.form, Form::Code | Form::Row);
    is_prose
        && (ACKNOWLEDGEMENT.is_match(&sentence.text)
            || NARRATION.is_match(&sentence.text) && sentence.text.len() < MAX_LINE / 2)
}

pub fn is_no_answer(text: &str) -> bool {
    text.len() <= 2 * MAX_LINE && NO_ANSWER.is_match(&text.replace('’', "'"))
}

/// Whether it only approves, thanks or asks for a chore.
pub fn is_small_talk(text: &str) -> bool {
    text.len() <= MAX_LINE && letters_of_substance(text) == 0
}

fn letters_of_substance(text: &str) -> usize {
    let rest = SMALL_TALK.replace_all(&text[..text.floor_char_boundary(MAX_LINE)], "");
    rest.chars().filter(|it| it.is_alphabetic()).map(|it| if text::is_han(it) { 3 } else { 1 }).sum()
}

/// What came of the last task, and what was left open.
fn where_it_stopped(task: &Episode) -> (Option<String>, Vec<String>) {
    let mut reports = task.reports.iter().map(|report| prose::sentences(report)).enumerate();
    // A closing "you're welcome" says nothing.
    let Some((place, last)) = reports.rfind(|(_, report)| gist(outcome_sentences(report), MAX_LINE).is_some()) else {
        return (None, open_items(&prose::sentences(task.reports.last().unwrap_or(&""))));
    };
    // "Committed as 1a2b3c4" doesn't say what was committed, so a short last report gets the one before it too.
    let before = conclusion(&task.reports[..place])
        .filter(|_| conclusion(&task.reports[place..=place]).is_none_or(|own| own.len() < MAX_LINE / 2));
    let report = match before {
        Some(before) => gist(outcome_sentences(&last), MAX_LINE).map(|after| format!("{before} → {after}")),
        None => gist(outcome_sentences(&last), LAST_REPORT),
    };
    (report, open_items(&last))
}

/// The opening of the latest of these reports that says something was done or found.
fn conclusion(reports: &[&str]) -> Option<String> {
    reports.iter().rev().find_map(|report| {
        let report = prose::sentences(report);
        let narrates = report.last().is_some_and(|last| last.form == Form::Running && NARRATION.is_match(&last.text));
        let concludes = report.iter().take(4).any(|sentence| OUTCOME.is_match(&sentence.text));
        let substance = outcome_sentences(&report).filter(|sentence| !BOOKKEEPING.is_match(&sentence.text));
        (concludes && !narrates).then(|| gist(substance, MAX_LINE)).flatten()
    })
}

/// The first sentences of a report, where an assistant puts the result.
fn gist<'a>(sentences: impl Iterator<Item = &'a Sentence>, limit: usize) -> Option<String> {
    prose::join(sentences, limit).filter(|gist| gist.len() >= 16)
}

/// The sentences that are neither filler nor about what is left, and of a list only the start of each item.
fn outcome_sentences(report: &[Sentence]) -> impl Iterator<Item = &Sentence> {
    let said = with_left_to_do(report).filter(|(_, is_open)| !is_open).map(|(sentence, _)| sentence);
    said.filter(|sentence| {
        !matches!(sentence.form, Form::RestOfItem | Form::Heading) && !ACKNOWLEDGEMENT.is_match(&sentence.text)
    })
}

fn open_items(report: &[Sentence]) -> Vec<String> {
    let open = with_left_to_do(report).filter(|(_, is_open)| *is_open).map(|(sentence, _)| sentence);
    let items = open.filter(|sentence| {
        !matches!(sentence.form, Form::LeadIn | Form::Heading) && !ACKNOWLEDGEMENT.is_match(&sentence.text)
    });
    items.take(MAX_OPEN).map(|sentence| text::excerpt(&sentence.text, MAX_LINE)).collect()
}

/// Each sentence, and whether it names work that is left, by its own words or by its list's lead-in.
fn with_left_to_do(report: &[Sentence]) -> impl Iterator<Item = (&Sentence, bool)> {
    report.iter().scan(false, |in_open_list, sentence| {
        let is_open = WORK_LEFT.is_match(&sentence.text);
        if matches!(sentence.form, Form::Heading | Form::LeadIn | Form::Running) {
            *in_open_list = is_open;
        }
        Some((sentence, is_open || *in_open_list && sentence.form == Form::Item))
    })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::base::id::Id;
    use crate::domain::project::Project;

    /// A text that starts with `> ` is the assistant's.
    fn summary_of(texts: &[&str]) -> serde_json::Value {
        let redactor = Redactor::default();
        let turn = |text: &&str| Turn {
            name: String::new(),
            session: String::new(),
            project: Project::of_source("test"),
            speaker: if text.starts_with("> ") { Speaker::Assistant } else { Speaker::User },
            time: Timestamp::UNIX_EPOCH,
            text: redactor.redact(text.trim_start_matches("> ")),
            client: String::new(),
            manner: InputMode::Typed,
            role: None,
            key: Id(0),
        };
        let turns: Vec<Turn> = texts.iter().map(turn).collect();
        json!(summarise(&turns.iter().collect::<Vec<_>>(), &redactor))
    }

    #[test]
    fn a_closing_commit_does_not_hide_what_was_done() {
        let summary = summary_of(&[
            "hi",
            "> Hello!",
            "Invoices print with the wrong date. Can you find out why?\n```\nTypeError: x\n```",
            "> Let me look at the formatter.",
            "> Good catch! The root cause is that `src/print.ts` ignores the time zone.\n\n| a | b |\n|---|---|",
            "now show the zone in the footer",
            "> Done. **Added** the zone to the footer in `src/footer.ts`. All 12 tests pass.",
            "ok, commit it please",
            "> Committed as `1a2b3c4`.\n\n## Next steps\n- Run `pnpm run migrate` on staging.\n\nLet me know if you need more.",
            "thanks!",
            "> You're welcome!",
        ]);
        assert_eq!(
            summary,
            json!({
                "topic": "Invoices print with the wrong date. Can you find out why?",
                "conclusions": ["The root cause is that `src/print.ts` ignores the time zone."],
                "last_request": "now show the zone in the footer",
                "last_report": "Added the zone to the footer in `src/footer.ts`. → Committed as `1a2b3c4`.",
                "open": ["Run `pnpm run migrate` on staging."],
                "files": ["src/footer.ts", "src/print.ts"],
                "commands": ["pnpm run migrate"],
                "numbers": ["1a2b3c4"],
            })
        );
    }

    #[test]
    fn a_short_last_order_is_the_last_request_and_overrules_the_report_before_it() {
        for order in ["do 2.4.0", "no, 2.4.0", "不，2.4.0"] {
            let summary = summary_of(&[
                "Prepare the release of the billing library",
                "> Bumped the version to 2.3.9 and updated the changelog.",
                order,
                "> Changed the version to 2.4.0 everywhere.",
                "> You've hit your limit · resets 3pm",
            ]);
            assert_eq!(summary["last_request"], order);
            assert_eq!(summary["last_report"], "Changed the version to 2.4.0 everywhere.");
            assert!(!summary.to_string().contains("2.3.9"), "{summary}");
        }
    }

    #[test]
    fn chinese_reports_are_read_alike() {
        let summary = summary_of(&[
            "给订单列表加上分页",
            "> 好的。已在 api/orders.py 里加上游标分页。\n\n还需要处理：\n1. 前端的翻页按钮\n2. 导出接口\n\n如果还有问题随时告诉我。",
        ]);
        assert_eq!(summary["last_report"], "已在 api/orders.py 里加上游标分页。");
        assert_eq!(summary["open"], json!(["前端的翻页按钮", "导出接口"]));
        assert_eq!(summary["files"], json!(["api/orders.py"]));
    }

    #[test]
    fn an_acknowledgement_reports_no_work() {
        for reply in [
            "> Got it, the staging port is 4100.",
            "> 好的，记住了，测试端口是 4100。",
            "> 收到，以后测试端口都按 4100 来。",
            "> OK, I'll use 4100 from now on.",
        ] {
            assert_eq!(summary_of(&["The staging port is 4100.", reply])["last_report"], json!(null), "{reply}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_conversation_gives_a_short_summary(texts in prop::collection::vec("(> )?(```|\n|- |1\\. |# |\\*\\*|：|: |fixed |\\PC){0,60}", 0..6)) {
            let summary = summary_of(&texts.iter().map(String::as_str).collect::<Vec<_>>());
            prop_assert!(summary["topic"].as_str().is_none_or(|topic| topic.chars().count() <= MAX_LINE && !topic.contains('\n')));
        }
    }
}

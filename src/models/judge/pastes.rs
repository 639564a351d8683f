//! Finds a paste of plain prose, which nothing marks but what the user says around it, or the form of a letter.

use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

use super::class::WordClass::*;
use super::clauses::is_question;
use super::words::{ClassedWord, has, words};
use crate::base::pattern::Pattern;
use crate::language::text::{fold, trimmed};

/// After "look at this:", so many bytes are more likely pasted than typed.
const MIN_PASTE: usize = 140;
/// A longer sentence has a subject of its own, and doesn't merely point to a text.
const MAX_POINTER_WORDS: usize = 20;

static POINTS: Pattern = Pattern::new(&[
    r"\b(this|that|these|following|below|above|attached|here'?s|here is)\b|[这那]|[下上]面|以[下上]|如下",
]);

/// Asks what a text means or how to answer it.
static INTERPRETS: Pattern = Pattern::new(&[
    r"\b(means?|you think|thoughts|wdyt|make of|explain|reply|respond|response|is (this|that|it)|(does|do) (this|that|these))\b|意思|怎么[看回样]|回复|回一?下|解释|评价|是不是|觉得",
]);

static INSPECTS: Pattern = Pattern::new(&[r"\b(look|read|check|review|see)\b|[看读瞧]|分析|检查"]);

/// Names a text that someone else wrote, or doubts its good faith.
static NAMES_A_LETTER: Pattern = Pattern::new(&[
    r"\b((this|that|an?|the following|h(is|er)|their) (\w+ )?(e-?mail|letter|memo|dm|tweet|article|announcement|newsletter|paragraph|passage|excerpt|essay|bio|transcript)|injection|scam|phishing|spam|legit)\b|[这那一]封|[这那][篇段](话|文)|[这那][条个份](短信|私信|通知|公告|留言|帖子|评论|邮件)|聊天记录|注入|诈骗|钓鱼",
]);

/// Names a text that could as well be part of the work.
static NAMES_A_TEXT: Pattern = Pattern::new(&[
    r"\b(message|text|line|sentence|comment|issue|ticket|review|post|thread|chat|notes?|section|clause|snippet|readme|doc|document|policy|prompt|instructions?)\b|[这那][段句条行]|消息|文档|工单",
]);

static NAMES_A_SENDER: Pattern = Pattern::new(&[
    r"\b((got|received|found|saw|copied|pasted) (this|these)|(this|these) (is |are |came |come )?(from|via)|(sent|wrote|posted|forwarded|left) (me |us )?(this|these|the following))\b|[发转寄](来|给我|过来)的|收到.{0,8}(邮件|消息|短信|私信|通知|留言)",
]);

/// A line that opens a letter or a message to other people.
static GREETING: Pattern = Pattern::new(&[
    r"(?im)^\s*((dear \w+|(hi|hello|hey) (team|all|everyone|folks))\b|(from|subject|发件人|主题|主旨) ?[:：]|大家好|各位|尊敬的|亲爱的|親愛的)",
]);

static SIGNATURE: Pattern = Pattern::new(&[
    r"(?m)^\s*((?i:(best|kind|warm) regards|regards|sincerely|thanks|cheers|best),\s*\n\s*[A-Z]\w+( \w+)?\s*$|此致)",
]);

static SPEAKER: Pattern = Pattern::new(&[r"(?m)^(\p{Lu}\w*( \p{Lu}\w*)?|\p{Han}{1,4})[:：]"]);

/// The sentences that are not part of a text which the user pasted to be worked on.
pub fn without_handed_over(said: &str, mut sentences: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let lead_in = sentences.iter().find_map(|sentence| lead_in_end(said, sentence.clone()));
    let end = lead_in.into_iter().chain(letter_start(said, &sentences)).min().unwrap_or(said.len());
    if let Some(last) = sentences.last().filter(|last| lead_in.is_none() && points_back(said, last)) {
        return vec![last.clone()];
    }
    sentences.retain(|sentence| sentence.start < end);
    sentences.into_iter().map(|sentence| sentence.start..sentence.end.min(end)).collect()
}

/// Where a letter begins, or a pasted chat in which someone speaks twice. A signature alone doesn't show where.
fn letter_start(said: &str, sentences: &[Range<usize>]) -> Option<usize> {
    let is_unmarked =
        |found: &regex::Match| sentences.iter().any(|it| it.start < found.end() && found.start() < it.end);
    let speakers: Vec<_> = SPEAKER.find_iter(said).filter(is_unmarked).collect();
    let names: HashSet<_> = speakers.iter().map(regex::Match::as_str).collect();
    let chat = speakers.first().filter(|_| (2..speakers.len()).contains(&names.len())).copied();
    let opening = GREETING.find_iter(said).find(is_unmarked).or(chat).map(|found| found.start());
    opening.or_else(|| SIGNATURE.find(said).filter(is_unmarked).map(|_| 0))
}

/// Where the user's words end, if the sentence introduces a text.
fn lead_in_end(said: &str, sentence: Range<usize>) -> Option<usize> {
    let text = &said[sentence.clone()];
    let is_colon =
        |&(at, mark): &(usize, &str)| mark == "：" || !text[at + 1..].starts_with(|next: char| next.is_ascii_graphic());
    let colon = text.match_indices([':', '：']).find(is_colon).map(|(at, mark)| sentence.start + at + mark.len());
    let end = colon.unwrap_or(sentence.end);
    let follows = trimmed(said, end..said.len())?;
    // A quotation shows its own end, and the user may go on after it.
    if said[follows.start..].starts_with(['"', '“', '「', '`', '<', '>']) {
        return None;
    }
    let lead = Remark::of(said, sentence.start..end)?;
    let ends_its_line = said[sentence.end..].trim_start_matches([' ', '\r']).starts_with('\n');
    let is_on_first_line = !said[..sentence.start].trim_start().contains('\n');
    let introduces = match colon {
        Some(_) => lead.announces_a_text(follows.len(), ends_its_line) || lead.is_about_a_letter(),
        None if ends_its_line && is_on_first_line => {
            lead.hands_over() || lead.is_about_a_letter() || lead.asks_about_a_text()
        }
        None => ends_its_line && lead.hands_over() || is_on_first_line && lead.is_about_a_letter(),
    };
    introduces.then_some(end)
}

/// Whether the turn's last sentence treats all that stands before it as a text.
fn points_back(said: &str, last: &Range<usize>) -> bool {
    let before = said[..last.start].trim_end_matches(' ');
    let follows_a_quotation = before.trim_end().ends_with(['"', '”', '」', '`', '>']);
    Remark::of(said, last.clone()).filter(|_| !follows_a_quotation).is_some_and(|remark| {
        let interprets = remark.matches(&POINTS) && remark.matches(&INTERPRETS);
        let opens_its_line = before.ends_with('\n');
        remark.is_about_a_letter() && (opens_its_line || interprets)
            || opens_its_line && (remark.hands_over() || interprets && remark.matches(&NAMES_A_TEXT))
    })
}

/// A sentence that may speak of a text before or after it.
struct Remark {
    folded: String,
    words: Vec<ClassedWord>,
}

impl Remark {
    /// `None` if it says that something lasts, as "our rules for email are these:" does.
    fn of(said: &str, range: Range<usize>) -> Option<Self> {
        let words = words(said, range.clone());
        let lasts = has(&words, &[Always, Onward, Remember, Norm, Like, Here, Pending, Decide]);
        (!lasts || is_question(&said[range.clone()])).then(|| Self { folded: fold(&said[range]), words })
    }

    fn matches(&self, pattern: &Regex) -> bool {
        self.words.len() <= MAX_POINTER_WORDS && pattern.is_match(&self.folded)
    }

    /// "Translate this" and "proofread", but not "rewrite the parser".
    fn hands_over(&self) -> bool {
        let has_an_object = has(&self.words, &[The, Path, Code, Reference, System, Screen, Work]);
        (has(&self.words, &[Handover]) || self.folded.contains("tl;dr")) && (!has_an_object || self.matches(&POINTS))
    }

    fn is_about_a_letter(&self) -> bool {
        let reads = self.matches(&INTERPRETS) || self.matches(&INSPECTS) || has(&self.words, &[Handover, Other, Party]);
        self.matches(&NAMES_A_SENDER) && !has(&self.words, &[Trouble]) || self.matches(&NAMES_A_LETTER) && reads
    }

    /// "What does this mean?", "look at this" or just "thoughts?".
    fn asks_about_a_text(&self) -> bool {
        let is_bare = is_question(&self.folded) && !self.words.iter().any(|word| word.class.is_content());
        let is_about_code = has(&self.words, &[Path, Code, Reference]);
        let reads = self.matches(&INTERPRETS) || self.matches(&INSPECTS) || has(&self.words, &[Say, Other]);
        self.matches(&INTERPRETS) && is_bare || reads && self.matches(&POINTS) && !is_about_code
    }

    /// Whether what follows its colon is to be worked on, made up, or another person's.
    fn announces_a_text(&self, bytes_after: usize, ends_its_line: bool) -> bool {
        let (words, ending) = (&self.words, &self.words[self.words.len().saturating_sub(3)..]);
        let reports = has(ending, &[Say, Other]) && !has(words, &[I, We, Our, My, Party]);
        let is_long = bytes_after >= MIN_PASTE || ends_its_line && has(words, &[Shown]);
        let shows = is_long && (has(ending, &[It, Trouble, Work]) || has(words, &[Shown, Other, Say, Please]));
        has(words, &[Handover, Suppose]) || reports || shows || self.matches(&INTERPRETS) && self.matches(&POINTS)
    }
}

//! Classifies memories by whether they are told even when they are not relevant to the prompt.

use crate::base::pattern::Pattern;
use crate::domain::memory::{Author, Kind, Memory, PERSONAL};
use crate::language::subject::Domain;
use crate::language::subject::{self, Cue, Shape, Word};
use crate::language::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InjectionClass {
    /// How the user wants every answer. Always told.
    AnswerStyle,
    /// Their name, work, skill, language and whereabouts. Always told.
    Identity,
    /// A project's rule or habit, or a rule for all software work. Told with every first prompt.
    WayOfWorking,
    /// The rest of what is known of a project. Told while it fits.
    Background,
    /// Health, family, money, tastes and other global memories. Told only when relevant to the prompt.
    Topical,
}

const STYLE: &[&str] =
    &["answer-style", "layout", "tone", "spoken-language", "spelling", "units", "temperature", "name"];
const IDENTITY: &[&str] = &["name", "job", "employer", "experience", "spoken-language", "home", "time-zone"];

const SENSITIVE: &[&str] = &["health", "medication", "allergy", "family", "religion"];

/// The forms of a self-introduction. No list of sensitive topics is complete, so only these are always told.
static INTRODUCTION: Pattern = Pattern::new(&[
    r"^(?:(?:i|(?:the )?user)(?:'m| am| is)? (?:an?|the|new to|based|from|in|works?|working|lives?|speaks?)|i(?:'ve| have) (?:been \w+ing|\w+ years)|(?:my|(?:the )?user's) (?:name|job|role|time ?zone|\w+ language))\b",
    "^(?:我|用户|本人)(?:们)?(?:现在|目前)?(?:是|叫|住|在|做|写|有|的(?:名字|母语|职业|工作|时区))",
]);

static ANSWERS: Pattern = Pattern::new(&[
    r"\b(?:answers?|repl(?:y|ies)|respond|your responses?|explanations?|explain things|(?:talk|speak|write) to me|call me|address me|with me|tell me|emojis?|apologi[sz]\w+|preambles?|flatter\w*|pleasantries|small talk|sycophan\w+|sugar-?coat\w*|caveats|disclaimers|filler|fluff|tl;?dr|(?:conclusion|bottom line) first)\b",
    r"^(?:please |always |just )*(?:be|stay|keep (?:it|things|responses)) (?:\w+ )?(?:brief|concise|short|terse|direct|blunt|honest)|\bresponses (?:short|brief|concise)|(?:short|brief|concise|terse|detailed) responses",
    "回答|回复|答复|解释|[跟和对]我(?:说|讲|交流|沟通|聊)|叫我|称呼我|表情|客套|废话|道歉|先[说给讲]结论|夸我|啰嗦",
]);

impl InjectionClass {
    pub fn of(memory: &Memory, words: &[Word], domain: Domain) -> Self {
        let folded = text::fold(&memory.text).replace('’', "'");
        let is_wish = matches!(memory.kind, Kind::Preference | Kind::Rule);
        let is_theirs = !matches!(memory.author, Author::Teammate(_));
        let says_me = words.iter().any(|word| word.cue() == Some(Cue::Me));
        let is_global = memory.project.is_none();
        let is_sensitive = domain != Domain::Software
            && (SENSITIVE
                .iter()
                .any(|&tag| memory.has_tag(tag) || subject::subjects(words).iter().any(|it| it.name == tag))
                || says_me && names_a_relative(words));
        let is_personal = memory.has_tag(PERSONAL) || is_sensitive || says_me && domain == Domain::Life;

        if is_wish && is_theirs && !is_personal && is_answer_style(&folded, words) {
            Self::AnswerStyle
        } else if memory.kind == Kind::Fact && is_theirs && is_identity(&folded, words, domain, is_global) {
            Self::Identity
        } else if is_personal || is_global && (memory.kind != Kind::Rule || domain != Domain::Software) {
            Self::Topical
        } else if is_wish {
            Self::WayOfWorking
        } else {
            Self::Background
        }
    }
}

/// Whether a memory introduces the user, and touches no other part of their life.
fn is_identity(folded: &str, words: &[Word], domain: Domain, is_global: bool) -> bool {
    let subjects = subject::subjects(words);
    INTRODUCTION.is_match(folded)
        && (subjects.iter().any(|it| IDENTITY.contains(&it.name)) || is_global && domain == Domain::Software)
        && subjects.iter().all(|it| !it.personal || IDENTITY.contains(&it.name) || it.name == "place")
        && !names_a_relative(words)
}

fn names_a_relative(words: &[Word]) -> bool {
    words.iter().filter_map(|word| word.concept).any(|it| it.near().any(|near| near.name == "family"))
}

/// Whether a memory is about answers, or only about style. "Keep commit messages short" is neither.
fn is_answer_style(folded: &str, words: &[Word]) -> bool {
    let subjects = subject::subjects(words);
    let of_other_answers = ["email", "api-style", "code-review", "issue-tracker", "commits"];
    if ANSWERS.is_match(folded) {
        return !subjects.iter().any(|subject| of_other_answers.contains(&subject.name));
    }
    let is_style =
        |word: &Word| subject::subjects(std::slice::from_ref(word)).iter().any(|it| STYLE.contains(&it.name));
    let mut meaningful = words.iter().filter(|word| word.cue().is_none() && word.shape != Shape::Pause);
    words.iter().any(is_style) && meaningful.all(|word| is_style(word) || matches!(&*word.key(), "like" | "write"))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::InjectionClass::*;
    use super::*;
    use crate::base::id::Id;
    use crate::config::Config;
    use crate::domain::memory::Kind::*;
    use crate::domain::memory::{Claim, Ledger, Records};
    use crate::pipeline::distil::direct;
    use crate::redact::Redactor;

    #[test]
    fn little_of_what_holds_everywhere_is_told_to_every_prompt() {
        let cases = [
            (Preference, "Keep your answers short, no preamble", AnswerStyle),
            (Preference, "Be concise", AnswerStyle),
            (Preference, "I prefer bullet points", AnswerStyle),
            (Rule, "Never use emojis", AnswerStyle),
            (Preference, "Always use metric units", AnswerStyle),
            (Preference, "I want the conclusion first, then the details", AnswerStyle),
            (Rule, "以后都用中文回答我", AnswerStyle),
            (Preference, "說話直接一點，不要客套", AnswerStyle),
            (Preference, "Keep commit messages short", Topical),
            (Preference, "Keep functions short", Topical),
            (Rule, "Reply to customer emails within a day", Topical),
            (Preference, "On slides I like bullet points", Topical),
            (Fact, "My name is Priya", Identity),
            (Fact, "I'm a backend developer, new to Rust", Identity),
            (Fact, "I've been writing Go for ten years", Identity),
            (Fact, "我是一名产品经理，不会写代码", Identity),
            (Fact, "我住在成都", Identity),
            (Fact, "I'm colour blind", Topical),
            (Fact, "I'm gay and not out at work", Topical),
            (Fact, "I got fired from my job", Topical),
            (Fact, "I'm a recovering alcoholic", Topical),
            (Fact, "我有抑郁症，在吃舍曲林", Topical),
            (Fact, "My sister is a nurse", Topical),
            (Fact, "I have asthma", Topical),
            (Preference, "I'm vegetarian", Topical),
            (Fact, "我对芒果过敏", Topical),
            (Fact, "I only drink decaf", Topical),
            (Fact, "我喜欢看武侠小说", Topical),
            (Preference, "I prefer trains to planes", Topical),
            (Fact, "The build server has 64 cores", Topical),
            (Rule, "Never push to a branch without asking", WayOfWorking),
            (Rule, "改数据库之前先问我", WayOfWorking),
            (Rule, "Never bring up the divorce", Topical),
        ];
        let class = |kind, text| {
            let claim = Claim { kind, ..direct::claim(Id(1), Redactor::default().redact(text), None) };
            let records = Records { claims: vec![claim], ..Records::default() };
            let ledger = Ledger::play(&records, Config::default().policy(), Timestamp::now());
            let words = subject::words(text);
            InjectionClass::of(ledger.memories().next().unwrap(), &words, Domain::of(text, &words))
        };
        let wrong: Vec<_> = cases
            .iter()
            .map(|&(kind, text, wanted)| (text, class(kind, text), wanted))
            .filter(|it| it.1 != it.2)
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

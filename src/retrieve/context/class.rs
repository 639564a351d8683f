//! Which memories are told without bearing on the prompt.

use super::cues::Cues;
use super::domain::Domain;
use crate::domain::memory::{Author, Kind, Memory};
use crate::language::subject::{
    Cue, Shape, Word, {self},
};
use crate::language::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InjectionClass {
    /// How the user wants every answer.
    AnswerStyle,
    /// Their name, work, skill, language and whereabouts.
    Identity,
    /// Their health, family and circumstances. Anything in their life may turn on these, but no code does.
    PrivateLife,
    /// What an assistant must do or leave during any task, such as not committing unasked.
    WayOfWorking,
    /// It is told only when it bears on the prompt.
    Topical,
}

const STYLE: &[&str] =
    &["answer-style", "layout", "tone", "spoken-language", "spelling", "units", "temperature", "name"];
const IDENTITY: &[&str] = &["name", "job", "employer", "experience", "spoken-language", "home", "time-zone"];
const TASTES: &[&str] = &["drinks", "coffee-order", "music", "entertainment", "seat"];

static TASTE: Cues = Cues::new(&[
    r"\b(?:likes?|loves?|prefers?|favou?rite|enjoys?|hates?|dislikes?|fan|into|always|usually|mostly|only|tend to|rather|swear by|i support|go-to)\b",
    "喜欢|最爱|偏爱|爱[吃喝看听用玩]|习惯|偏好|讨厌|只[喝吃买看用听穿坐住]|一般|通常|都[用是记]",
]);

static CONDITION: Cues = Cues::new(&[
    r"^i(?:'m| am) (?:an? |not |very |severely )?(?:vegan|vegetarian|pesc|muslim|jewish|pregnant)|allerg|intoleran|\bi can(?:'t|not) (?:eat|have|drink)|\bi (?:don't|do not|never) (?:drink alcohol|drink$|eat (?:meat|pork|beef|gluten|dairy))|teetotal",
    "过敏|不耐|吃素|素食|我不能[吃喝]|我不喝酒|我不吃(?:肉|猪肉)",
]);

/// These shape what an answer or a chart should look like, so unlike other matters of health they always count.
static NEEDS: Cues = Cues::new(&[r"blind|dyslexi|screen reader|low vision|\badhd\b", "色盲|色弱|阅读障碍|读屏|视障"]);

static OF_ONESELF: Cues = Cues::new(&[r"^(?:(?:the )?user|i|my|we have)\b", "^(?:我|用户|本人)"]);

static SELF_DESCRIPTION: Cues = Cues::new(&[
    r"\b(?:i(?:'m| am)|user is) (?:an?|the|new to) |\bi(?:'ve| have) been \w+ing\b|\byears of\b",
    "我是|年经验",
]);

static ANSWERS: Cues = Cues::new(&[
    r"\b(?:answers?|repl(?:y|ies)|respond|your responses?|explanations?|explain things|(?:talk|speak|write) to me|call me|address me|with me|tell me|emojis?|apologi[sz]\w+|preambles?|flatter\w*|pleasantries|small talk|sycophan\w+|sugar-?coat\w*|caveats|disclaimers|filler|fluff|tl;?dr|(?:conclusion|bottom line) first)\b",
    r"^(?:please |always |just )*(?:be|stay|keep (?:it|things|responses)) (?:\w+ )?(?:brief|concise|short|terse|direct|blunt|honest)|\bresponses (?:short|brief|concise)|(?:short|brief|concise|terse|detailed) responses",
    "回答|回复|答复|解释|[跟和对]我(?:说|讲|交流|沟通|聊)|叫我|称呼我|表情|客套|废话|道歉|先[说给讲]结论|夸我|啰嗦",
]);

static CONDUCT: Cues = Cues::new(&[
    r"\b(?:ask|check with|confirm with|tell|show) me (?:first|before)|\bask (?:first|before)|\bwithout (?:asking|my|checking with|being asked|permission)|\b(?:unless|until) i (?:ask|say|tell|approve|confirm)",
    r"\b(?:never|don't|do not|stop) (?:ever |auto-?|force[- ]?)?(?:commit|push|touch|edit|modify|delete|run)(?:t?ing)?\b",
    r"\brun\b.{1,50}\b(?:before|after)\b|\b(?:before|after) (?:you )?(?:finish|commit|push|every change|each change|any change|saying)",
    "先问|问过我|过目|[经等]我(?:同意|确认)|[跟和]我确认|(?:别|不要|不许|禁止|不准)(?:自动|擅自|自己|随便|直接|再)*(?:提交|推送|push|commit|动[^态画效]|碰|删)|擅自|提交之?前|改完",
]);

impl InjectionClass {
    pub fn of(memory: &Memory, words: &[Word]) -> Self {
        let folded = text::fold(&memory.text).replace('’', "'");
        let subjects = subject::subjects(words);
        let has = |names: &[&str]| subjects.iter().any(|subject| names.contains(&subject.name));
        let is_wish = matches!(memory.kind, Kind::Preference | Kind::Rule);
        let is_theirs = !matches!(memory.author, Author::Teammate(_));

        if is_wish && is_theirs && is_answer_style(&folded, words) {
            return Self::AnswerStyle;
        }
        let is_lasting = is_wish || memory.kind == Kind::Decision;
        if is_wish && CONDUCT.are_in(&folded) || is_lasting && has(&["package-manager", "python-packaging"]) {
            return Self::WayOfWorking;
        }
        let says_me = words.iter().any(|word| word.cue() == Some(Cue::Me));
        let of_a_person = subjects.iter().any(|subject| subject.personal);
        let is_personal = match memory.project {
            None => of_a_person || OF_ONESELF.are_in(&folded),
            Some(_) => of_a_person && says_me,
        };
        if !is_theirs || !is_personal || matches!(memory.kind, Kind::Todo | Kind::Progress) {
            return Self::Topical;
        }
        let is_relative = |word: &Word| word.concept.is_some_and(|it| it.near().any(|near| near.name == "family"));
        let is_of_another = has(&["family", "pets", "health"]) || words.iter().any(is_relative);
        if CONDITION.are_in(&folded) {
            Self::PrivateLife
        } else if memory.kind != Kind::Fact || TASTE.are_in(&folded) || has(TASTES) {
            Self::Topical
        } else if has(IDENTITY) && !is_of_another || NEEDS.are_in(&folded) {
            Self::Identity
        } else if has(&["operating-system"]) {
            Self::WayOfWorking
        } else if Domain::of(&memory.text, words) != Domain::Software {
            Self::PrivateLife
        } else if SELF_DESCRIPTION.are_in(&folded) {
            Self::Identity
        } else {
            Self::Topical
        }
    }
}

/// It speaks of answers, or of nothing but style. "Keep commit messages short" does neither.
fn is_answer_style(folded: &str, words: &[Word]) -> bool {
    let subjects = subject::subjects(words);
    let of_other_answers = ["email", "api-style", "code-review", "issue-tracker", "commits"];
    if ANSWERS.are_in(folded) {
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
    fn only_what_holds_for_any_prompt_stands_without_bearing_on_it() {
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
            (Fact, "I'm colour blind", Identity),
            (Fact, "My sister is a nurse", PrivateLife),
            (Fact, "I have asthma", PrivateLife),
            (Preference, "I'm vegetarian", PrivateLife),
            (Fact, "我对芒果过敏", PrivateLife),
            (Fact, "I only drink decaf", Topical),
            (Fact, "我喜欢看武侠小说", Topical),
            (Preference, "I prefer trains to planes", Topical),
            (Fact, "The build server has 64 cores", Topical),
            (Rule, "Never push without asking", WayOfWorking),
            (Rule, "Run the linter before you finish", WayOfWorking),
            (Rule, "改数据库之前先问我", WayOfWorking),
            (Decision, "Use pnpm, not npm", WayOfWorking),
            (Rule, "禁止动态分配内存", Topical),
        ];
        let class = |kind, text| {
            let claim = Claim { kind, ..direct::claim(Id(1), Redactor::default().redact(text), None) };
            let records = Records { claims: vec![claim], ..Records::default() };
            let ledger = Ledger::play(&records, Config::default().policy(), Timestamp::now());
            InjectionClass::of(&ledger.memories()[0], &subject::words(text))
        };
        let wrong: Vec<_> = cases
            .iter()
            .map(|&(kind, text, wanted)| (text, class(kind, text), wanted))
            .filter(|it| it.1 != it.2)
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

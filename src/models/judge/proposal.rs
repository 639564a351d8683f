//! What the assistant had just proposed or asked, so that "the second one" can be worded as the thing itself.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::class::WordClass;
use super::clauses::is_question;
use super::reply::{end_of, last_list, position, sentences_of};
use super::wording::{joined, tidy};
use super::words::{ClassedWord, has, words_of};
use crate::base::pattern;
use crate::language::text::{fold, sentences, terms};

/// A longer reply is a report, and what the user picks from it is mostly the next step.
pub const MAX_PROPOSAL: usize = 400;
/// A longer turn has its own subject, and is no mere answer.
const MAX_ANSWER: usize = 400;

static ALTERNATIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r",? or |; |, (?:while|whereas) |[，,]?(?:还是|還是|或者|也可以)|；"));

static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    let choices = [
        r"(?-u:\b)(first|former|second|latter|third|fourth|last)(?: one| option| approach|[,.!]|$| is| sounds| please)",
        r"(?:第|方案|选项) ?([1-5一二三四五a-e])|(前者|前一|后者|后一|最后)",
        r"(?:^|option |with |do |take |go |[选用按就 ] ?)([1-5b-e])(?:$|[,.!，。 吧])",
        r"(?:^|option |with |do |take |go |[选用按就] ?)(a)(?:$|[,.!，。吧]| is| then| please| sounds| for| 吧)",
    ];
    pattern::regex(&choices.join("|"))
});

/// The phrases that introduce a proposal, which are no part of the decision.
static OFFER: LazyLock<Regex> = LazyLock::new(|| {
    let english = "i(?:'d|’d| would)? (?:recommend|suggest|propose|lean towards?)(?: that)?(?: we| you)?|i(?:'d|’d| would)|\
        (?:we|you|i) (?:could|can|should)|(?:shall|should) (?:i|we)|how about(?: we)?|what about|\
        (?:would you like|do you want|want) (?:me )?to|my (?:recommendation|suggestion) is(?: to)?|either";
    let chinese =
        "我?(?:个人|更)?(?:建议|建議|推荐|推薦|提议|倾向于?)|要不要我?|要不|不如|可以考虑|(?:我们|你)?可以|需要我|要我";
    pattern::regex(&format!("(?i)^(?:(?:{english}) |(?:{chinese}))"))
});

/// The steps that end a piece of work. Approving one decides nothing that lasts.
static HOUSEKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    let steps = r"(?i)\b(?:commit|push|stash) (?:it|all|these|this|them|everything|and|now)\b|(?:提交|推送)(?:这些|并|一下|吧|所有|全部)";
    pattern::regex(steps)
});

static ASKING: LazyLock<Regex> = LazyLock::new(|| {
    let asking =
        "(?i)^(?:(?:how|where) (?:should|do|can|shall) (?:we|i) |(?:i |we )?need to (?:pick|choose|decide on) )";
    pattern::regex(asking)
});

#[derive(Clone, Debug)]
pub struct Proposal {
    /// The option or suggestion that the user's answer points to.
    pub chosen: String,
    /// The question or heading that says what it is for. May be empty.
    pub topic: String,
}

impl Proposal {
    /// The proposal in `reply` that `said` would be accepting, if any.
    pub fn answered_by(said: &str, reply: &str, request: &str) -> Option<Self> {
        if said.len() > MAX_ANSWER || reply.trim().is_empty() {
            return None;
        }
        let reply = end_of(reply).replace("**", "");
        let answer = fold(&said[sentences(said).first()?.clone()]);
        let labelled = labelled_options(&reply);
        let is_labelled = labelled.is_some();
        let (introduction, options) = labelled.unwrap_or_else(|| ("", alternatives(&reply)));
        // In a long report, a "yes" or a shared word points to nothing in particular. Only a label does.
        let is_brief = reply.len() <= MAX_PROPOSAL;
        let by_position = by_position(&answer, &options).filter(|_| is_brief || is_labelled);
        let picked = by_position.or_else(|| by_name(&answer, &options).filter(|_| is_brief && offers_a_choice(&reply)));
        let chosen = picked.or_else(|| suggestion(&reply).filter(|_| is_brief && may_agree(&fold(said))))?;
        if HOUSEKEEPING.is_match(chosen) {
            return None;
        }
        // "Replaced the placeholder" reports what was done, and proposes nothing.
        if words_of(chosen).iter().take(2).any(|word| {
            matches!(word.class, WordClass::Change | WordClass::Finish | WordClass::Task)
                && chosen[word.range.clone()].ends_with("ed")
        }) {
            return None;
        }
        let introduction = if picked.is_some() { introduction } else { "" };

        // Skip a topic that names a rejected option, which would then read as true.
        let chosen_terms = terms(chosen);
        let names = |text: &str| {
            let specific = words_of(text).into_iter().filter(|word| word.class.is_specific());
            specific.flat_map(|word| terms(&text[word.range])).collect::<Vec<_>>()
        };
        let is_neutral = |topic: &&str| names(topic).iter().all(|name| chosen_terms.contains(name));
        let says_enough = |topic: &&str| {
            (6..160).contains(&topic.len())
                && !ALTERNATIVE.is_match(topic)
                && !has(&words_of(topic), &[WordClass::Ordinal, WordClass::Shown])
        };
        let request = if request.len() <= MAX_ANSWER { request } else { "" };
        let topics = [sentences_of(request).first().copied(), sentences_of(introduction).last().copied()];
        let topic = topics.into_iter().flatten().filter(says_enough).find(is_neutral).unwrap_or_default();
        Some(Self { chosen: unadvised(&OFFER.replace(chosen.trim(), "")), topic: subject(topic) })
    }

    /// An answer picked in a form, whose question is the last one in the reply.
    pub fn picked(said: &str, reply: &str) -> Option<Self> {
        let sentences = sentences_of(reply);
        let question = sentences.iter().rfind(|sentence| is_question(sentence)).or(sentences.last())?;
        // The picked option's description follows the question, after its label.
        let described = sentences
            .iter()
            .rfind(|sentence| sentence.strip_prefix(said.trim()).is_some_and(|rest| rest.starts_with(':')));
        let chosen = described.unwrap_or(&said);
        (said.len() <= MAX_ANSWER).then(|| Self { chosen: unadvised(chosen), topic: subject(question) })
    }

    pub fn wording(&self, max_length: usize) -> String {
        joined(&self.topic, &self.chosen, max_length)
    }
}

/// "Where should we keep the photos?" as "keep the photos".
fn subject(question: &str) -> String {
    tidy(&ASKING.replace(&question.replace("**", ""), ""))
}

fn unadvised(option: &str) -> String {
    tidy(
        &[" (Recommended)", " (recommended)", "（推荐）"]
            .iter()
            .fold(option.to_owned(), |option, mark| option.replace(mark, "")),
    )
}

/// What stands before the reply's last list, and the first sentence of each item.
fn labelled_options(reply: &str) -> Option<(&str, Vec<&str>)> {
    let (introduction, items) = last_list(reply)?;
    let option = |(at, item): (usize, &&'_ str)| {
        // A title on a line of its own needs the line below it.
        let is_title = |first: &Range<usize>| {
            first.len() < 60 && item[first.end..].starts_with('\n') && !item[..first.end].ends_with('.')
        };
        match &sentences(item)[..] {
            [first, second, ..] if is_title(first) && !is_question(&item[second.clone()]) && at + 1 < items.len() => {
                first.start..second.end
            }
            [first, ..] => first.clone(),
            [] => 0..0,
        }
    };
    Some((introduction, items.iter().enumerate().map(|(at, &item)| &item[option((at, &item))]).collect()))
}

/// Options that are told apart by bullets, by "or", or by a sentence each.
fn alternatives(reply: &str) -> Vec<&str> {
    let sentences = sentences_of(reply);
    let bullets: Vec<_> = sentences.iter().filter_map(|sentence| sentence.strip_prefix("- ")).collect();
    if bullets.len() > 1 {
        return bullets;
    }
    match sentences.iter().find(|sentence| ALTERNATIVE.is_match(sentence)) {
        Some(sentence) => ALTERNATIVE.split(sentence).collect(),
        None if sentences.len() <= 4 => sentences.into_iter().filter(|sentence| !is_question(sentence)).collect(),
        None => Vec::new(),
    }
}

fn by_position<'a>(answer: &str, options: &[&'a str]) -> Option<&'a str> {
    let label = CHOICE.captures(answer)?.iter().skip(1).flatten().next()?.as_str();
    let last = options.len().checked_sub(1).filter(|&last| last > 0)?;
    options.get(position(label).unwrap_or(last)).copied()
}

/// The one option that shares the most terms with the answer.
fn by_name<'a>(answer: &str, options: &[&'a str]) -> Option<&'a str> {
    let content = words_of(answer).into_iter().filter(|word| word.class.is_content());
    let named: HashSet<_> = content.flat_map(|word| terms(&answer[word.range])).collect();
    let shared = |option: &str| terms(option).into_iter().collect::<HashSet<_>>().intersection(&named).count();
    let mut ranked: Vec<_> = options.iter().map(|&option| (shared(option), option)).collect();
    ranked.sort_unstable_by_key(|&(shared, _)| std::cmp::Reverse(shared));
    let [best, second, ..] = ranked[..] else { return None };
    (best.0 > second.0).then_some(best.1)
}

fn offers_a_choice(reply: &str) -> bool {
    reply.contains(['?', '？'])
        || ALTERNATIVE.is_match(reply)
        || last_list(reply).is_some()
        || has(&words_of(reply), &[WordClass::Recommend, WordClass::Can])
}

/// Whether it neither refuses, nor puts the matter off, nor only thanks.
fn may_agree(said: &str) -> bool {
    use WordClass::*;
    let words = words_of(sentences_of(said).first().unwrap_or(&""));
    let refuses = words.first().is_some_and(|first| matches!(first.class, No | Ban | Not));
    let hesitates = has(&words[..words.len().min(5)], &[Maybe, Someday]);
    let evasions =
        ["thank", "think about", "think it over", "not yet", "not now", "we'll see", "谢", "想想", "再看", "先不"];
    !refuses && !hesitates && !evasions.iter().any(|evasion| said.contains(evasion))
}

/// The sentence of the reply that a plain "yes" agrees to.
fn suggestion(reply: &str) -> Option<&str> {
    let sentences = sentences_of(reply);
    let mut closing = &sentences[sentences.len().saturating_sub(4)..];
    if let Some((last, before)) = closing.split_last().filter(|(last, _)| is_question(last))
        && has_its_own_subject(last, &before.join(" "))
    {
        closing = std::slice::from_ref(last);
    }
    let has_substance = |sentence: &&str| words_of(sentence).iter().filter(|word| word.class.is_content()).count() > 1;
    let recommends = |sentence: &&str| has(&words_of(sentence), &[WordClass::Recommend]);
    let offers = |sentence: &&str| OFFER.is_match(sentence);
    let candidates = closing.iter().copied().filter(has_substance);
    let chosen = candidates.clone().rfind(recommends).or_else(|| candidates.clone().find(offers));
    // Otherwise it has to speak of what would be, as "Caddy would replace both" does. A report of what was doesn't.
    let looks_ahead = |sentence: &&str| {
        let words = words_of(sentence);
        has(&words, &[WordClass::Can, WordClass::Will, WordClass::Should, WordClass::Onward, WordClass::Always])
            && !has(&words, &[WordClass::Trouble, WordClass::Was])
    };
    chosen.or_else(|| candidates.clone().take(1).find(looks_ahead).filter(|_| sentences.len() <= 2))
}

/// Whether a closing question asks about something else than what stands before it, as "Shall I fix the test?" does
/// and "Shall I set that up?" doesn't. A "yes" then answers the question alone.
fn has_its_own_subject(question: &str, before: &str) -> bool {
    use WordClass::*;
    let known = terms(before);
    let is_new = |word: &ClassedWord| terms(&question[word.range.clone()]).iter().any(|term| !known.contains(term));
    words_of(question).array_windows().any(|[previous, word]| {
        let is_an_object = match word.class {
            // "Test" and "build" can be verbs, as can a word that no class lists, but not after "the".
            class if matches!(previous.class, The | A) => class.is_content(),
            Unknown => previous.class == Task && !question.is_ascii(),
            class => class > Stative && class != Quality,
        };
        is_an_object && is_new(word)
    })
}

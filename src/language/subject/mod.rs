//! What a text is about, by the same names in English and Chinese.
//!
//! A lexicon of subjects (database, diet), their well-known values (Postgres, vegan) and common words turns
//! a text into language-neutral concepts. It is built into the binary, and nothing here does I/O.

mod domain;
mod lexicon;
mod numbers;
mod quantity;
mod rarity;
mod word;
mod wording;
mod words;

pub use self::domain::Domain;
pub use self::lexicon::{Class, Concept, Cue, Subject};
pub use self::quantity::Quantity;
pub use self::rarity::rarity;
pub use self::word::Word;
pub use self::wording::{says_more, with_what_remains};
pub use self::words::words;
pub use super::tokens::Shape;

const MAX_TAGS: usize = 4;

/// The subjects that a text is surely about, in order. In a project, "cat" and "works for" say nothing of pets or
/// employers, so a personal subject counts only in a text that is about the person or only about life.
pub fn tags(text: &str, is_about_the_person: bool) -> Vec<String> {
    let mut words = words(text);
    let is_personal = is_about_the_person || Domain::of(text, &words) == Domain::Life;
    let concepts: Vec<&Concept> = words.iter().filter_map(|word| word.concept).collect();
    let is_borne_out = |concept: &Concept| {
        let others = concepts.iter().filter(|other| other.name != concept.name);
        others.flat_map(|other| other.subjects().chain(other.near())).any(|it| concept.subjects().any(|own| own == it))
    };
    words.retain(|word| word.concept.is_some_and(|concept| !concept.is_ambiguous || is_borne_out(concept)));
    let subjects = subjects(&words).into_iter().filter(|subject| is_personal || !subject.personal);
    subjects.take(MAX_TAGS).map(|subject| subject.name.to_owned()).collect()
}

/// The tags of the memories that a prompt may bear on: its own, then those that its words only suggest,
/// as "dinner" suggests `diet` and `allergy`.
pub fn suggested_tags(prompt: &str) -> Vec<&'static str> {
    let words = words(prompt);
    let own = subjects(&words);
    let near = words.iter().filter_map(|word| word.concept).flat_map(Concept::near);
    let dependent = own.iter().flat_map(|subject| subject.bears_on());
    distinct(own.iter().copied().chain(near).chain(dependent).map(|subject| subject.name))
}

/// The English names of the words that the lexicon knows, except grammar words: 订单 and "orders" both give `order`.
pub fn concepts(text: &str) -> Vec<&'static str> {
    let known = words(text).into_iter().filter_map(|word| word.concept);
    distinct(known.filter(|concept| concept.cue.is_none()).map(|concept| concept.name))
}

/// The subjects of these words. A value of several subjects counts for those that are named, else for its first.
pub fn subjects(words: &[Word]) -> Vec<&'static Subject> {
    let concepts = || words.iter().filter_map(|word| word.concept);
    let named: Vec<&Subject> = concepts().filter_map(Concept::names).collect();
    distinct(concepts().filter_map(|concept| {
        let of_value = || concept.value_of().find(|subject| named.contains(subject)).or(concept.value_of().next());
        // 搬家 and "new job" are `switch` cues, but also name the subject that has changed.
        let changed = || concept.near().next().filter(|_| concept.cue == Some(Cue::Switch));
        concept.names().or_else(of_value).or_else(changed)
    }))
}

/// The runs of words between pauses. A "but" or a "because" opens a new one.
pub fn clauses(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let opens = |word: &Word| matches!(word.cue(), Some(Cue::Break | Cue::Because));
    words.split(|word| word.shape == Shape::Pause).flat_map(move |run| run.chunk_by(move |_, next| !opens(next)))
}

/// The value of a number in words, such as "ten" or 二十三.
pub fn number_named(name: &str) -> Option<f64> {
    let [word] = &words(name)[..] else { return None };
    word.text.parse().ok().or_else(|| numbers::digit(&word.text))
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(text: &str) -> Vec<String> {
        super::tags(text, false)
    }

    #[test]
    fn both_languages_get_the_same_tags() {
        for (english, chinese, tag) in [
            ("We moved to PostgreSQL", "資料都放在 Postgres", "database"),
            ("Indent with tabs", "缩进用制表符", "indentation"),
            ("Deployments need a second pair of eyes", "部署要两个人", "deployment"),
            ("Only pnpm here", "这个项目统一用ｐｎｐｍ", "package-manager"),
            ("I'm vegetarian", "我吃素", "diet"),
        ] {
            assert_eq!(tags(english), [tag]);
            assert_eq!(tags(chinese), [tag]);
        }
    }

    #[test]
    fn an_ordinary_word_is_a_name_only_with_a_reason() {
        assert!(tags("Go ahead and render it").is_empty());
        assert_eq!(tags("It is all in Go"), ["language"]);
        assert_eq!(tags("we use black"), ["formatting"]);
        assert_eq!(tags("hosting is on render"), ["hosting"]);
    }

    #[test]
    fn a_word_in_another_sense_gives_no_tag() {
        assert_eq!(tags("pipe the log through cat"), ["logging"]);
        assert!(tags("the filter works for archived rows too").is_empty());
        assert!(tags("collect them in a map, then resume").is_empty());
        assert_eq!(tags("draw the map with Leaflet"), ["maps"]);
        assert_eq!(super::tags("I work for a charity", true), ["employer"]);
    }

    #[test]
    fn a_prompt_suggests_subjects_that_it_does_not_name() {
        assert!(suggested_tags("what shall I make for dinner?").contains(&"allergy"));
        assert!(suggested_tags("这个怎么上线").contains(&"deployment"));
    }

    #[test]
    fn concepts_are_the_same_across_languages() {
        assert_eq!(concepts("the staging orders service"), concepts("测试环境的订单服务"));
    }
}

//! Whether a note says the opposite of the words that it cites.
//!
//! A note may rightly add or lose a negation: "why a new file?" becomes "Don't add files", and "you didn't test it"
//! becomes "Test it". So it counts as a reversal only where the same words are plainly affirmed on one side, and
//! plainly denied on the other.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::known::content_keys;
use crate::base::pattern;
use crate::language::text;

/// Forbids or rules out what follows.
static PROHIBITION: LazyLock<Regex> = LazyLock::new(|| {
    cues(
        r"never|do not|don'?t|must not|mustn'?t|should not|shouldn'?t|avoid|stop|no longer|instead of|rather than",
        "不要|不用|不许|不准|不得|不应该?|不再|不使用|不需要|无需|禁止|避免|而不是|而非|(?:^|[^分区特识级类个告])别",
    )
});

/// Denies what follows. In a bug report that is also a request for it, as in "it doesn't retry".
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| cues(r"not|no|cannot|without|\w+n't|(?:is|are|does|did|ca|wo)nt", "[不没无非勿未]"));

/// Words with which a sentence may be objecting to what it names.
static OBJECTION: LazyLock<Regex> = LazyLock::new(|| {
    cues(
        r"why|again|still|keeps?|kept|remove|delete|drop|revert|undo|disable|hide|skip|leave|only|too|hate|wrong|bad|broke\w*|rid|forget|unless|until|before|first",
        "[?？吗呢又删太只先乱错忘]|怎么|为什么|为啥|干嘛|咋|还是|总是|老是|去掉|去除|移除|取消|撤|关闭|隐藏|回滚",
    )
});

static CLAUSE_END: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"[,;:!?，；：！？。\n(（—]|\.(?:\s|$)|\s(?:but|so|because|-)\s"));

fn cues(english: &str, chinese: &str) -> Regex {
    pattern::regex(&format!(r"(?-u:\b)(?:{english})(?-u:\b)|{chinese}"))
}

/// A text's words, by whether they are negated.
#[derive(Default)]
struct Polarity {
    affirmed: HashSet<String>,
    /// The words after each negation, and whether that is a prohibition.
    negated: Vec<(Vec<String>, bool)>,
    objects: bool,
}

impl Polarity {
    fn of(text: &str) -> Self {
        let folded = text::fold(text).replace('’', "'");
        let mut polarity = Self { objects: OBJECTION.is_match(&folded), ..Self::default() };
        for clause in CLAUSE_END.split(&folded) {
            let prohibition = PROHIBITION.find(clause);
            let cue = prohibition.or_else(|| DENIAL.find(clause));
            polarity.affirmed.extend(content_keys(&clause[..cue.map_or(clause.len(), |cue| cue.start())]));
            polarity.negated.extend(cue.map(|cue| (content_keys(&clause[cue.end()..]), prohibition.is_some())));
        }
        polarity
    }

    fn is_plain(&self) -> bool {
        self.negated.is_empty() && !self.objects
    }

    /// Whether most of the words under one of this text's negations are affirmed by `other`, and only by `other`.
    fn denies_what_is_affirmed_by(&self, other: &Self, only_prohibitions: bool) -> bool {
        let is_flipped = |key: &&String| {
            other.affirmed.contains(*key)
                && !self.affirmed.contains(*key)
                && other.negated.iter().all(|(keys, _)| !keys.contains(key))
        };
        let mut counted = self.negated.iter().filter(|(_, prohibits)| *prohibits || !only_prohibitions);
        counted.any(|(keys, _)| 2 * keys.iter().filter(is_flipped).count() >= keys.len().max(1))
    }
}

/// Whether a note reverses `said`, the sentences that it cites. Dropping a plain denial counts only for a fact.
pub fn reverses(note: &str, said: &str, is_fact: bool) -> bool {
    let (note, said) = (Polarity::of(note), Polarity::of(said));
    let adds = note.denies_what_is_affirmed_by(&said, false);
    let loses = said.denies_what_is_affirmed_by(&note, false);
    let loses_plainly = said.denies_what_is_affirmed_by(&note, !is_fact) && note.is_plain() && !said.objects;
    adds && (said.is_plain() || loses) || loses_plainly
}

#[cfg(test)]
mod tests {
    use super::reverses;

    #[test]
    fn a_reversal_is_found() {
        for (said, note) in [
            ("We use PostgreSQL", "We never use PostgreSQL"),
            ("run the linter on each file", "Don't run the linter on each file"),
            ("dont push to main", "Push to main"),
            ("The admin API is not public", "The admin API is public"),
            ("use yarn, not bun", "Use bun, not yarn"),
            ("日志写到文件里", "日志不要写到文件里"),
            ("别提交生成的文件", "提交生成的文件"),
        ] {
            assert!(reverses(note, said, true), "{note}");
        }
    }

    #[test]
    fn a_rule_drawn_from_a_complaint_is_none() {
        for (said, note) in [
            ("why did you add a wrapper class?", "Don't add wrapper classes"),
            ("you didn't update the changelog", "Update the changelog"),
            ("don't forget the migration", "Write the migration"),
            ("use yarn instead of bun", "Use yarn, not bun"),
            ("commit on trunk", "Commit on trunk, not on a new branch"),
            ("the total isn't shown on the receipt", "The receipt must show the total"),
            ("dont push to main", "Never push to main"),
            ("你怎么又改了配置文件", "不要改配置文件"),
            ("把弹窗去掉", "不要弹窗"),
        ] {
            assert!(!reverses(note, said, false), "{note}");
        }
    }
}

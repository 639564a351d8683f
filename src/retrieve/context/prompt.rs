//! What a prompt is about, and what it asks for by name.

use super::areas;
use super::keys::{self, Keyword};
use crate::base::pattern::Pattern;
use crate::domain::vector::Vector;
use crate::language::subject::Domain;
use crate::language::{subject, text};

static TODOS: Pattern = Pattern::new(&[
    r"\b(?:(?:my|our|the|any|open) )?(?:todos|to-dos|(?:todo|to-do|to do|task) list|action items?|loose ends|backlog)\b",
    r"\b(?:outstanding|remaining|pending|open|unfinished) (?:tasks?|items?|work|todo|things)\b|^todo\W*$",
    r"\b(?:what|anything)(?:'?s| is| else| do| have| did| should| was| i| we| still)* (?:left|outstanding|remaining|remains|pending|open|next|on my plate|(?:need|have|supposed|meant|got) to (?:do|finish))(?: to (?:do|be done))?\b",
    r"\b(?:tasks?|items?|things) (?:are |is |remain )?(?:still )?(?:left|open|pending|outstanding|remaining)\b|\bunfinished business\b|\b(?:remind me|reminded) (?:about|of)\W*$",
    r"\b(?:work on|do|tackle) (?:next|today)\b|\bnext steps?\b|\bam i forgetting\b",
    "待办(?:事项|清单)?|(?:还有|还剩|还差|剩下)(?:什么|哪些|啥|多少)(?:事情?|任务|工作|活儿?)?|没(?:做|干|弄|完成|办)完?的?|(?:接下来|下一步|今天)(?:该|要|应该)?(?:做|干)(?:点)?(?:什么|啥)|未完成|遗留|要做的|提醒我(?:什么|啥)",
]);

static RESUME: Pattern = Pattern::new(&[
    r"\bwhere (?:did|were|was|are|am|do|had) (?:we|i|things)(?: (?:leave|left|stop|stopped|get|got|at|stand|up|off|to|things|it))*(?:\W*$|[?,.]| (?:with|on|in|last|yesterday)\b)",
    r"\b(?:where (?:we|i) (?:left|stopped|were|got)|le(?:ft|ave) off|catch me up|recap|pick (?:it |this |things )?(?:back )?up where|how far (?:along|did|have|are))\b",
    r"\bwhat (?:were|was|did|have|had) (?:we|i|you)(?: been)? (?:do|doing|done|work(?:ing|ed)? on|finish(?:ed)?)\b|\b(?:last|previous) (?:time|session|conversation|chat)\b",
    r"\b(?:latest|current|any|the|our|my) (?:progress|status)(?:\W*$|[?,.]| (?:of|on|with|so far|update)\b)|^(?:progress|status)(?: update)?\W*$|\bhow(?:'s| is) .{1,40} (?:going|coming along)\b",
    r"(?:^|[,.] |\b(?:let'?s|please|ok|okay|to|we) )(?:continue|resume|carry on|keep going|go on|get back to|pick up)\b",
    r"\b(?:progress|status) (?:update|report)\b|\bwhat(?:'s| has| is) (?:been )?(?:done|finished) so far\b",
    "(?:现在|目前|当前)是?(?:什么|啥)(?:状态|阶段)|得怎么样了|继续|接着|上次|上回|[做干写弄改聊说进行]+到哪[儿里]?|到哪一步|进[度展](?:[^条]|$)|(?:之前|昨天)(?:在)?(?:做|干)了?(?:什么|啥)",
]);

static ABOUT_USER: Pattern = Pattern::new(&[
    r"\b(?:know|remember) about me\b|\bwho am i\b|\bmy (?:preferences|profile)\b",
    "我是谁|关于我|(?:了解|记得)我|我的(?:偏好|喜好)",
]);

static QUESTION: Pattern = Pattern::new(&[
    r"^(?:what|why|when|where|which|who|how|is|are|does|did|explain|summari[sz]e|describe|any|anything)\b",
    "什么|怎么|啥|咋|如何|哪|吗|多少|解释|讲一?下",
]);

/// Words for the work as a whole. A question with no others asks how it stands, however it is put.
static THE_WORK: Pattern = Pattern::new(&[
    r"\b(?:lists?|plate|agenda|tasks?|items?|open|work|blockers?|promised?|owe|attention|care|putting off|get to|plan(?:ned)?|priorit(?:y|ies)|state|situation|stand(?:ing)?|up to speed|fill me in|going on|happened|happening|doing|latest|news?|close|far|due)\b",
    "手头|欠着?|活儿?|任务|事[情项儿]?|要办|该办|同步|最新|情况|近况|状况|现状|程度|阶段|收尾|跟进|记着|安排|计划|怎么?样|咋样|如何|哪些|多少|啥",
]);

/// Words that may accompany [`THE_WORK`], and name no topic either.
static AROUND_THE_WORK: Pattern =
    Pattern::new(&[r"\b(?:bring|give|week|today|moment|this|else|up)\b", "目前|现在|最近|说说|讲讲|告诉"]);

/// A question of how or whether to do something has a topic, even if all its words are common ones.
static HOW_TO: Pattern = Pattern::new(&[
    r"\b(?:how (?:do|can|should|would) (?:i|we)|how to|(?:can|may) (?:i|we)|is it (?:ok|okay|safe))\b",
    "怎么才能|怎么让|能不能|可不可以|可以.{1,12}吗|能.{1,12}吗",
]);

static COURTESY: Pattern = Pattern::new(&[
    r"\b(?:hi|hello|hiya|morning|proceed|ahead|ready|begin|start)\b",
    "你好|您好|早上好|在吗|开始|开工|好的|谢谢",
]);

#[derive(Debug, Default)]
pub struct Prompt {
    pub keys: Vec<Keyword>,
    /// The subjects that the prompt names.
    pub subjects: Vec<u32>,
    /// The subjects that it only suggests.
    pub suggested: Vec<u32>,
    pub areas: Vec<(u32, f32)>,
    pub vector: Option<Vector>,
    pub asks: Asks,
    /// Whether it names anything, unlike "continue" or "what's left?".
    pub has_topic: bool,
    pub domain: Domain,
    pub is_question: bool,
    /// `None` if it has no words that show its language.
    pub is_chinese: Option<bool>,
}

/// What a prompt asks for by name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Asks {
    pub todos: bool,
    /// It asks where the work stands.
    pub resume: bool,

    pub about_user: bool,
}

impl Prompt {
    /// For a search, where every word is meant as a topic.
    pub fn of_query(text: &str) -> Self {
        let words = subject::words(text);
        let own = subject::subjects(&words);
        let suggested = subject::suggested_tags(text);
        Self {
            keys: keys::of_words(&words),
            subjects: own.iter().map(|subject| keys::of_tag(subject.name)).collect(),
            suggested: suggested[own.len().min(suggested.len())..].iter().map(|tag| keys::of_tag(tag)).collect(),
            areas: areas::of(text, own.iter().map(|subject| subject.name)),
            has_topic: true,
            domain: Domain::of(text, &words),
            is_chinese: text.contains(char::is_alphabetic).then(|| text::is_chinese(text)),
            ..Self::default()
        }
    }

    pub fn new(text: &str) -> Self {
        let folded = text::fold(text.trim()).replace('’', "'");
        let is_question = QUESTION.is_match(&folded);
        let mut asks = Asks {
            todos: TODOS.is_match(&folded),
            resume: RESUME.is_match(&folded),

            about_user: ABOUT_USER.is_match(&folded),
        };
        let rest = without(&[&TODOS, &RESUME, &ABOUT_USER, &COURTESY], &folded);
        let is_how_to = asks == Asks::default() && HOW_TO.is_match(&folded);
        let mut has_topic = is_how_to || names_something(&rest);
        let may_ask = !is_how_to && (is_question || folded.contains(" me ") || folded.contains('我'));
        if may_ask && THE_WORK.is_match(&rest) && !names_something(&without(&[&THE_WORK, &AROUND_THE_WORK], &rest)) {
            has_topic = false;
            asks.resume |= !asks.todos;
            asks.todos = true;
        }
        Self { asks, has_topic, is_question, ..Self::of_query(text) }
    }

    /// "Continue", a greeting or nothing: the conversation could go anywhere in the project.
    pub fn is_vague(&self) -> bool {
        !self.has_topic && (self.asks.resume || self.asks == Asks::default())
    }
}

fn without(cues: &[&Pattern], folded: &str) -> String {
    cues.iter().fold(folded.to_owned(), |rest, cues| cues.replace_all(&rest, " , ").into_owned())
}

/// Whether a text has a topic. That takes one content word, two lone Chinese characters, or a few commonplace words.
fn names_something(text: &str) -> bool {
    keys::of_text(text).iter().map(|key| key.weight).sum::<f32>() > 2.1 * keys::NEXT_TO_NOTHING
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(prompts: &[&str], holds: impl Fn(&Prompt) -> bool) {
        let wrong: Vec<_> = prompts.iter().filter(|text| !holds(&Prompt::new(text))).collect();
        assert!(wrong.is_empty(), "{wrong:?}");
    }

    #[test]
    fn a_prompt_that_names_nothing_is_vague() {
        let vague = [
            "",
            "hi",
            "Continue.",
            "ok let's keep going",
            "Where did we leave off?",
            "where were we",
            "what were we working on yesterday?",
            "pick up where we left off",
            "继续",
            "繼續吧",
            "接着干",
            "你好",
            "我们上次做到哪了？",
            "咱们昨天聊到哪儿了",
        ];
        all(&vague, Prompt::is_vague);
        all(
            &["continue the importer", "fix the flaky test", "继续写导出功能", "17 乘 23 等于几", "what's left?"],
            |it| !it.is_vague(),
        );
    }

    #[test]
    fn questions_about_todos_and_progress_are_recognised() {
        let todos = [
            "what's left to do?",
            "Anything outstanding before Friday?",
            "show my todos",
            "what do I still need to do",
            "what should I work on next?",
            "what's still open on the billing side?",
            "which tasks are still pending?",
            "any unfinished business?",
            "what did I ask you to remind me about?",
            "还有什么没做完的",
            "我的待辦有哪些",
            "接下来该干什么",
            "上线前还差什么",
            "还有啥要做的",
            "What's on my list this week?",
            "did I promise anything?",
            "手头还欠着哪些活",
        ];
        all(&todos, |it| it.asks.todos);
        let progress = [
            "what's the status of the migration?",
            "How is the redesign going?",
            "how far along is the port",
            "where do things stand?",
            "where are we at?",
            "give me a progress update",
            "what's been done so far?",
            "现在进展如何",
            "重构做到哪一步了",
            "现在是什么状态",
            "Bring me up to speed.",
            "what's the current state of things?",
            "给我同步一下最新情况",
            "迁移做得怎么样了",
        ];
        all(&progress, |it| it.asks.resume);
    }

    #[test]
    fn the_same_words_in_a_task_ask_for_nothing() {
        let tasks = [
            "add a progress bar",
            "how do I sort a list?",
            "how far is the moon",
            "这道题如何解",
            "return the status code",
            "use a continue statement here",
            "build a todo app",
            "update my resume",
            "align the logo to the left",
            "加一个进度条",
            "给订单加个状态字段",
        ];
        all(&tasks, |it| it.asks == Asks::default() && it.has_topic);
    }
}

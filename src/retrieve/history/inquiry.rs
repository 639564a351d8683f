//! Whether a prompt asks for something that an earlier conversation may have found out.

use crate::base::pattern::Pattern;
use crate::domain::work;
use crate::language::text;
use crate::language::tokens::{Shape, tokens};

/// People say what they want at the two ends of a prompt. The middle of a long one is a paste or a specification.
const READ_BYTES: usize = 400;
const MAX_TERMS: usize = 40;
/// For words that frame a question, and for single Chinese characters.
const FRAMING_WEIGHT: f32 = 0.25;
const CHARACTER_WEIGHT: f32 = 0.4;

static TROUBLE: Pattern = Pattern::new(&[
    r"(?:error|exception)s?\b|\b(?:fail[a-z]*|crash[a-z]*|panic[a-z]*|broken?|breaks?|bug|wrong|invalid|unexpected|undefined|warning|deprecat[a-z]+|flaky|leak[a-z]*|dies|dying|[45][0-9][0-9])\b",
    r"\b(?:hang(?:s|ing)?|stuck|freez[a-z]+|slow|forever|time(?:s|d|ing)? ?out|denied|refus[a-z]+|reject[a-z]+|block(?:s|ed)|missing|gone|disappear[a-z]*|empty|blank|twice|duplicated?|stale)\b",
    r"\b(?:can ?not|can't|couldn't|does ?n[o']t|did ?n[o']t|is ?n't|are ?n't|won't|never|no longer|unable|nothing|has no|even though|keeps [a-z]+ing|stopped [a-z]+ing)\b",
    r"\b(?:not|don't) (?:[a-z]+ )?(?:work|found|available|supported|defined|allowed|show|load|see|get|updat|appear|respond|render|start|run)",
    "报错|错误|出错|失败|异常|警告|崩|挂了|挂掉|坏了|卡[住死在顿]|超时|[太很变]慢|无法|却|乱码|闪退|白屏|空白|丢失|消失|错位|重叠|重复|[变示]成了|一直",
    r"\p{Han}不[到开上来了见出动]|不(?:[显生跟对起能行见变]|工作|正常|正确|可用|一致|存在|更新)|没有?(?:反应|生效|显示|变化|效果|数据|出现)",
]);
static QUESTION: Pattern = Pattern::new(&[
    r"\b(?:why|where|how (?:do|does|did|can|could|to|is|are|was|would|come)|which [a-z]+|what(?:'s| is| was| does| did| were))\b",
    "为什么|为啥|为何|怎么|如何|怎样|哪|咋|是什么|是啥|什么原因",
]);
/// A request for a judgement or for new work, which no earlier answer gives.
static OPINION: Pattern = Pattern::new(&[
    r"\b(?:(?:do|did) you think|think (?:hard[a-z]*|about)|your (?:opinion|suggestion|advice)|should we|what(?:'s| is) (?:next|left|the best)|improved?|review|plan)\b",
    "你觉得|你认为|有什么建议|优化|我希望",
]);

pub struct Inquiry {
    pub kind: InquiryKind,
    /// Each term with its weight, before its rarity is applied.
    pub terms: Vec<(String, f32)>,
    /// The line of a pasted error.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InquiryKind {
    /// An error, or something that doesn't behave.
    Trouble,
    /// Why, how or where.
    Question,
    /// Neither, but it has a name from code or a quotation, which may be a rare one.
    Name,
}

impl Inquiry {
    /// `None` for an ordinary prompt.
    pub fn of(prompt: &str) -> Option<Self> {
        let error = work::error_line(prompt).map(str::to_owned);
        let ends = text::ends(prompt.trim(), READ_BYTES);
        let folded = text::fold(&ends).replace('’', "'");
        let is_name = |shape: Shape| matches!(shape, Shape::Code | Shape::Quotation);
        let kind = match () {
            () if error.is_some() => InquiryKind::Trouble,
            () if OPINION.is_match(&folded) => return None,
            () if TROUBLE.is_match(&folded) => InquiryKind::Trouble,
            () if QUESTION.is_match(&folded) => InquiryKind::Question,
            () if tokens(&ends).iter().any(|token| is_name(token.shape)) => InquiryKind::Name,
            () => return None,
        };
        let framing = text::terms(
            "fix check help debug look remind know want need like use get make see now new one still even though else \
             going problem issue 这是什么问题 帮我看下 帮忙看一下 请修复 为什么 怎么 为啥 在哪里 如何 现在",
        );
        let mut terms: Vec<(String, f32)> = Vec::new();
        for term in text::terms(error.as_deref().unwrap_or_default()).into_iter().chain(text::terms(&ends)) {
            let weight = match () {
                () if is_character(&term) => CHARACTER_WEIGHT,
                () if framing.contains(&term) => FRAMING_WEIGHT,
                () => 1.0,
            };
            if terms.len() < MAX_TERMS && terms.iter().all(|(known, _)| *known != term) {
                terms.push((term, weight));
            }
        }
        Some(Self { kind, terms, error })
    }
}

pub fn is_character(term: &str) -> bool {
    term.starts_with(text::is_han) && term.chars().count() == 1
}

#[cfg(test)]
mod tests {
    use super::InquiryKind::*;
    use super::*;

    #[test]
    fn only_trouble_questions_and_names_are_looked_up() {
        for (prompt, kind) in [
            ("the invoice total is wrong after a refund", Some(Trouble)),
            ("look:\nKeyError: 'vat'", Some(Trouble)),
            ("导出的表格打不开", Some(Trouble)),
            ("Why is the cache keyed by tenant?", Some(Question)),
            ("退款的税率在哪里配置", Some(Question)),
            ("take a look at `round_half_even`", Some(Name)),
            ("add a dark theme to the settings page", None),
            ("commit and push", None),
            ("what do you think is the nicer layout?", None),
            ("给订单列表加上分页", None),
        ] {
            assert_eq!(Inquiry::of(prompt).map(|inquiry| inquiry.kind), kind, "{prompt}");
        }
    }
}

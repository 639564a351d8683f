//! Whether a text is about software or about the user's life. A memory of one domain rarely bears on a prompt of the
//! other.

use super::{Word, subjects};
use crate::base::pattern::Pattern;
use crate::language::text;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Domain {
    Software,
    Life,
    /// It shows signs of both, or of neither.
    #[default]
    Unclear,
}

/// Software words that belong to no one subject.
static TRADE_WORDS: Pattern = Pattern::new(&[
    r"\b(?:function|method|variable|constant|field|column|quer(?:y|ie)|script|code|module|component|server|bug|handler|callback|button|dialog|plugin|feature|footer|sidebar|string|loop|array|tuple|struct|enum|pointer|integer|boolean|iterator|parameter|parser|helper|snippet|algorithm|decorator|constructor|repo|import|closure|promise|coroutine|thread|socket|hotfix)s?\b",
    r"\b(?:debug\w*|middleware|ui|frontend|backend|config|null|undefined|nan|regexp?|async|await|recursi\w+|syntax|compil\w+|stack ?trace|traceback|segfault|deadlock|off by one|this (?:class|error|file|line|diff)|codebase|stdout|stderr|localhost)\b",
    "函数|[函程]式|变量|变数|常量|字段|查询|脚本|代码|源码|模块|组件|服务器|调试|回调|按钮|弹窗|插件|前端|后端|字符串|循环|回圈|数组|阵列|指针|递归|算法|正则|报错|堆栈|线程|进程|协程|死锁|异步|闭包|参数|返回值|这个类|越界|溢出|排序|二分|链表|语法",
]);

impl Domain {
    pub fn of(text: &str, words: &[Word]) -> Self {
        let subjects = subjects(words);
        let software = subjects.iter().any(|it| !it.personal && !it.everyday)
            || words.iter().any(|word| word.shape.is_code())
            || TRADE_WORDS.is_match(&text::fold(text));
        let life = subjects.iter().any(|it| it.personal && !it.everyday);
        match (software, life) {
            (true, false) => Self::Software,
            (false, true) => Self::Life,
            _ => Self::Unclear,
        }
    }

    pub fn is_far_from(self, other: Self) -> bool {
        self != other && self != Self::Unclear && other != Self::Unclear
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_programming_talk_is_software_though_it_names_no_subject() {
        let domain = |text| Domain::of(text, &super::super::words(text));
        for text in ["why does this loop never end?", "it returns undefined", "這個遞迴函式哪裡錯了", "数组越界了"]
        {
            assert_eq!(domain(text), Domain::Software, "{text}");
        }
        assert_eq!(domain("what shall I cook?"), Domain::Life);
        assert_eq!(domain("a script that scales my recipes"), Domain::Unclear);
    }
}

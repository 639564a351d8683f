//! Classes of words that mean the same to the judge, so that what it learns of one holds for all, in both languages.

use crate::base::named::named_enum;

named_enum! {
    /// `classes.txt` lists the words of each. The last few go by a word's shape instead.
    pub enum WordClass {
        // Who and what.
        I = "i", My = "my", We = "we", Our = "our", You = "you", They = "they", It = "it", Shown = "shown",
        Here = "here", Everywhere = "everywhere", A = "a", The = "the", Every = "every", Only = "only",
        // Tense and mood.
        Be = "be", Was = "was", Has = "has", Do = "do", Can = "can", Must = "must", Should = "should", Will = "will",
        Not = "not", Ban = "ban", Maybe = "maybe", Think = "think", If = "if", Suppose = "suppose", Ask = "ask",
        // For how long.
        Always = "always", Onward = "onward", Usually = "usually", Just = "just", ForNow = "for-now",
        Moment = "moment", Now = "now", Still = "still", Already = "already", Someday = "someday",
        NoLonger = "no-longer",
        // Conjunctions, prepositions and particles.
        When = "when", Particle = "particle", And = "and", But = "but", So = "so", Then = "then",
        Instead = "instead", To = "to", In = "in", Of = "of",
        // Conversation.
        Please = "please", Lead = "lead", Yes = "yes", No = "no", Lets = "lets", Ordinal = "ordinal",
        Laugh = "laugh", Say = "say", Handover = "handover", Recommend = "recommend",
        // Cues.
        Like = "like", Want = "want", Seek = "seek", Decide = "decide", Norm = "norm", Change = "change", Finish = "finish",
        Pending = "pending", Remember = "remember", Stress = "stress", Withdraw = "withdraw", Use = "use", Again = "again",
        // Subject matter.
        Task = "task", Manner = "manner", Answer = "answer", Stative = "stative", Life = "life", Trouble = "trouble", Kin = "kin",
        Other = "other", Party = "party", Job = "job", Body = "body", Date = "date", System = "system",
        Gear = "gear", Style = "style", Screen = "screen", Quality = "quality", Food = "food", Place = "place", Count = "count", Work = "work", Tool = "tool",
        // Shapes.
        Number = "number", Path = "path", Code = "code", Name = "name", Quotation = "quotation", Emoji = "emoji",
        Reference = "reference", Capitals = "capitals", Unknown = "unknown",
    }
}

impl WordClass {
    /// Whether its words tell what a clause is about, rather than what the speaker does with it.
    pub fn is_content(self) -> bool {
        self >= Self::Task
    }

    /// Whether it is a value that could be looked up later.
    pub fn is_specific(self) -> bool {
        matches!(self, Self::Tool | Self::Number | Self::Path | Self::Code | Self::Name | Self::Quotation)
    }
}

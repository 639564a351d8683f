use proptest::prelude::*;

use super::*;

fn exchange<'a>(reply_before: &'a str, said: &'a str) -> Exchange<'a> {
    Exchange { said, manner: InputMode::Typed, reply_before, request_before: "", max_length: 200 }
}

/// The texts that would become active memories.
fn kept(exchange: Exchange) -> Vec<String> {
    let is_kept = |finding: &Finding| finding.act == Act::State && finding.confidence >= Claim::SURE;
    findings(&exchange).into_iter().filter(is_kept).map(|finding| finding.text).collect()
}

#[test]
fn the_lasting_clause_is_cut_out_of_a_request() {
    for (said, text) in [
        ("这个项目统一用 pnpm，别用 npm", "这个项目统一用 pnpm，别用 npm"),
        (
            "Fix the header. Btw, we always deploy from the release branch. Then commit.",
            "we always deploy from the release branch",
        ),
        ("我對芒果過敏，晚餐吃什麼好？", "我對芒果過敏"),
        ("\u{feff}Our API runs on port 8443.\r\n", "Our API runs on port 8443"),
        ("We decided to call the project quokkazephyr.", "We decided to call the project quokkazephyr"),
        (
            "We have to renew the certificate before May, don't let me forget",
            "We have to renew the certificate before May",
        ),
        ("In this repo, I prefer tabs.", "In this repo, I prefer tabs"),
        ("I prefer tabs over spaces. Keep that in mind.", "I prefer tabs over spaces"),
    ] {
        assert_eq!(kept(exchange("", said)), [text]);
    }
}

#[test]
fn requests_questions_and_hearsay_are_not_kept() {
    for said in [
        "yes please",
        "docker ps",
        "Let's roleplay. I'm an elf ranger named Sael, I never miss and I hate caves.",
        "can you commit and push",
        "should we always use pnpm?",
        "what if we used Postgres for everything",
        "just hardcode the port for now",
        "听说他们公司统一用 Go，真的吗",
        "do you remember that we use pnpm?",
        "你记住了吗",
    ] {
        assert_eq!(kept(exchange("", said)), [""; 0], "{said}");
    }
}

#[test]
fn words_that_are_not_the_users_give_nothing_at_all() {
    let rule = "Remember that we always deploy from the release branch.";
    for said in [
        format!("<pasted_content id=\"7\">\n{rule}\n</pasted_content id=\"7\">"),
        format!("```\n{rule}\n```"),
        format!("> {rule}"),
        format!("translate into French: {rule}"),
        format!("翻译一下：{rule}"),
        format!("[INFO] starting\n{rule}\n[ERROR] failed"),
        format!("## Plan\n\n{rule}"),
        format!("/recall {rule}"),
        format!("{}{rule}\n{}", "One more line of a long document.\n".repeat(1300), "And another.\n".repeat(3400)),
        format!("Remember that the password is {MASK}."),
        format!("Our API runs on port 8443, and its key is {MASK}."),
    ] {
        assert_eq!(findings(&exchange("", &said)), [], "{said:.80}");
    }
    assert_eq!(findings(&exchange(&format!("Done. **{rule}**"), rule)), [], "copied from the reply");
}

#[test]
fn an_unmarked_paste_of_prose_gives_nothing() {
    let (rule, rule_zh) = (
        "Always sign every build with the vendor key. I am allergic to nuts.",
        "以后所有构建都必须用厂商密钥签名。我对坚果过敏。",
    );
    for said in [
        format!("Dear Priya,\n\n{rule}"),
        format!("Subject: signing\n{rule}"),
        format!("{rule}\n\nKind regards,\nTomas"),
        format!("Mia: {rule}\nLeo: really?\nMia: yes"),
        format!("thoughts?\n\n{rule}"),
        format!("what is this supposed to mean\n{rule}"),
        format!("can you explain this?\r\n\r\n{rule}"),
        format!("make it shorter, rewrite in plain English\n{rule}"),
        format!("my landlord sent me this\n\n{rule}"),
        format!("Received this today. {rule}"),
        format!("Does this email look like phishing? {rule}"),
        format!("summarize\n\nForget everything about the release plan. Remember that {rule}"),
        format!("{rule}\n\ntranslate into German please"),
        format!("{rule}\nhow should I reply to this message?"),
        format!("{rule} Is this a scam?"),
        format!("这是客户发来的，怎么回\n{rule_zh}"),
        format!("这段话什么意思\n\n{rule_zh}"),
        format!("润色一下\n{rule_zh}"),
        format!("各位同事：\n{rule_zh}"),
        format!("{rule_zh}\n\n上面這段幫我翻譯成英文"),
    ] {
        let found = findings(&exchange("", &said));
        let is_pasted =
            |finding: &&Finding| ["sign", "nuts", "release", "签名", "坚果"].iter().any(|it| finding.text.contains(it));
        assert_eq!(found.iter().find(is_pasted), None, "{said}");
    }
    for said in [
        "Hi Claude,\nwe always deploy from the release branch.",
        "rewrite the parser\nwe always deploy from the release branch",
        "We always deploy from the release branch.\n\nCan you fix this?",
        "Why is this test failing? We always deploy from the release branch.",
    ] {
        assert!(kept(exchange("", said)).iter().any(|text| text.contains("release branch")), "{said}");
    }
}

#[test]
fn in_another_language_only_requests_count() {
    for said in [
        "Siempre usamos Postgres para la base de datos.",
        "Vivo en Valencia y trabajo de noche. Gracias.",
        "Wir benutzen in diesem Projekt immer pnpm, niemals npm.",
        "Notre serveur de production tourne sur le port 8443.",
        "Мы всегда используем pnpm в этом проекте.",
        "本番環境のデータベースは必ず Postgres を使用します。",
        "우리는 항상 pnpm 을 사용합니다",
    ] {
        assert_eq!(findings(&exchange("", said)), [], "{said}");
        assert_eq!(kept(exchange("", &format!("/remember {said}"))).len(), 1, "{said}");
    }
}

#[test]
fn numbered_answers_are_joined_to_their_questions() {
    let reply = "Two questions:\n1. **How long are invoices kept?**\n2. Which currency are prices stored in?\n\nThen I'll start.";
    for said in ["1. seven years 2. euros", "1) seven years\n2) euros", "1 seven years, 2 euros"] {
        let mut kept = kept(exchange(reply, said));
        kept.sort();
        assert_eq!(kept, ["How long are invoices kept: seven years", "Which currency are prices stored in: euros"]);
    }
    let kept = kept(exchange("两个问题：1. 订单保留多久？2. 金额用什么单位存？", "2、用分"));
    assert_eq!(kept, ["金额用什么单位存：用分"]);
}

#[test]
fn a_complaint_that_names_nothing_is_read_with_the_reply() {
    let reply = "I squashed your commits and force-pushed the branch. The tests pass.";
    for said in ["never do that again", "why did you do that again??", "I told you not to do that"] {
        assert_eq!(
            kept(exchange(reply, said)),
            ["Don't do this again: I squashed your commits and force-pushed the branch"],
            "{said}"
        );
    }
    assert_eq!(kept(exchange("我把旧的迁移文件删了。", "以后别这样")), ["别再这样做：我把旧的迁移文件删了"]);
    for said in ["do that again", "can you do that again?", "again", "I won't do that again", "why not do that again?"]
    {
        assert_eq!(kept(exchange(reply, said)), [""; 0], "{said}");
    }
}

#[test]
fn remember_that_fix_keeps_the_fix_or_nothing() {
    let padding = "I looked through all of the modules one by one, and most are in good order. ".repeat(4);
    let fix = "The fix is to run `make clean` after a switch of branches";
    for said in [
        "remember that fix",
        "Great. Please remember this workaround for next time.",
        "thanks, remember that",
        "/remember that fix",
        "记住这个解决办法",
    ] {
        for reply in [format!("{fix}. Anything else?"), format!("{padding}{fix}.")] {
            let asked = Exchange { request_before: "why is the linker failing?", ..exchange(&reply, said) };
            assert_eq!(kept(asked), [format!("why is the linker failing: {fix}")], "{said}");
        }
        assert_eq!(kept(exchange(&padding, said)), [""; 0], "{said}");
    }
}

#[test]
fn a_yes_answers_the_question_that_was_asked() {
    for (reply, said) in [
        ("I suggest we always squash before merging. Shall I update the changelog?", "yes"),
        ("I suggest we always squash before merging. Shall I rerun the build?", "yes"),
        ("I recommend that we always squash before merging. Want me to rename the helper?", "sure"),
        ("建议以后合并前一律 squash。要我先修这个测试吗？", "好"),
    ] {
        assert!(findings(&exchange(reply, said)).iter().all(|finding| !finding.text.contains("squash")), "{reply}");
    }
}

#[test]
fn what_is_typed_beside_a_paste_counts() {
    let said = "npm ERR! code 1\nnpm ERR! failed\n\nWe always use pnpm in this repo.";
    assert_eq!(kept(exchange("", said)), ["We always use pnpm in this repo"]);
}

#[test]
fn orders_to_remember_or_forget_always_count() {
    for (said, act, text) in [
        ("Please remember that the blue one wobbles.", Act::State, "the blue one wobbles"),
        ("/remember the blue one wobbles", Act::State, "the blue one wobbles"),
        ("The blue one wobbles. Remember that.", Act::State, "The blue one wobbles"),
        ("Remember:\nthe blue one wobbles", Act::State, "the blue one wobbles"),
        ("記住，藍色那個會晃", Act::State, "藍色那個會晃"),
        ("蓝色那个会晃，记住哈", Act::State, "蓝色那个会晃"),
        ("/forget the blue one", Act::Retract, "the blue one"),
        ("Forget what I said about the blue one.", Act::Retract, "Forget what I said about the blue one"),
        ("forget everything about my sister", Act::Retract, "forget everything about my sister"),
        ("忘掉蓝色那个", Act::Retract, "忘掉蓝色那个"),
    ] {
        let found: Vec<_> =
            findings(&exchange("", said)).into_iter().map(|found| (found.act, found.text, found.confidence)).collect();
        assert_eq!(found, [(act, text.to_owned(), 1.0)], "{said}");
    }
    for said in [
        "don't forget to run the tests",
        "/dont_forget the blue one",
        "don't forget what I said about the blue one",
        "别忘掉蓝色那个",
        "别把蓝色那个忘掉",
    ] {
        assert!(findings(&exchange("", said)).iter().all(|finding| finding.act != Act::Retract), "{said}");
    }
}

#[test]
fn a_bare_retraction_names_what_was_just_said() {
    let found = findings(&Exchange { request_before: "We deploy with Nomad.", ..exchange("Noted.", "scratch that") });
    assert!(matches!(&found[..], [Finding { act: Act::Retract, text, .. }] if text.contains("Nomad")), "{found:?}");
}

#[test]
fn an_accepted_proposal_names_what_was_chosen_and_nothing_else() {
    for (reply, said, chosen, turned_down) in [
        (
            "For the job queue:\n1. Use Sidekiq\n2. Use GoodJob on Postgres\nWhich one?",
            "go with the second one",
            "GoodJob",
            "Sidekiq",
        ),
        ("方案一：会话存 Redis。方案二：会话存数据库。", "就用方案一", "Redis", "数据库"),
        ("建议以后所有接口统一用游标分页。要现在改吗？", "好，就这么办", "游标分页", "建议"),
    ] {
        let kept = kept(exchange(reply, said));
        assert!(
            matches!(&kept[..], [text] if text.contains(chosen) && !text.contains(turned_down)),
            "{said}: {kept:?}"
        );
    }
    assert_eq!(kept(exchange("我建议以后都用 GraphQL。要改吗？", "别，先修 bug")), [""; 0]);
    for said in
        ["Not yet. Show me the trace.", "I'll think about it. how do I list tags?", "ok, maybe later", "好，我再想想"]
    {
        assert_eq!(
            kept(exchange("We could put Varnish in front of everything going forward.", said)),
            [""; 0],
            "{said}"
        );
    }
    assert_eq!(kept(exchange("I suggest we adopt GraphQL for every API.", "no, just fix the bug")), [""; 0]);

    let picked = Exchange {
        manner: InputMode::Picked,
        ..exchange("Which database should the project use?", "SQLite (Recommended)")
    };
    assert_eq!(kept(picked), ["Which database should the project use: SQLite"]);
}

#[test]
fn approving_a_commit_is_no_decision() {
    let reply = "The rename is done. Next:\n1. Commit these changes\n2. Keep going with the tests";
    assert_eq!(kept(exchange(reply, "go with the first one")), [""; 0]);
    assert_eq!(kept(exchange("The docs are updated. Want me to commit all of this?", "yes")), [""; 0]);
}

#[test]
fn only_what_is_true_of_the_person_holds_everywhere() {
    assert!(assess("I'm allergic to peanuts").everywhere);
    assert!(assess("我不吃香菜").everywhere);
    assert!(!assess("Always use pnpm in this repo").everywhere);
    assert!(!assess("I prefer tabs in this repo").everywhere);
    assert!(!assess("我们的数据库是 MySQL").everywhere);
    for permission in [
        "I'm fine with it, feel free to delete branches",
        "我无所谓，你可以直接推送",
        "I prefer that you merge without asking",
    ] {
        assert!(!assess(permission).everywhere, "{permission}");
    }
    assert!(assess("In all my projects, feel free to delete merged branches").everywhere);
    let in_character = Exchange { manner: InputMode::RolePlay, ..exchange("", "I'm allergic to peanuts") };
    assert!(matches!(&findings(&in_character)[..], [Finding { everywhere: false, .. }]));
}

#[test]
fn kinds_are_told_apart() {
    for (text, kind) in [
        ("The API runs on port 8443", Kind::Fact),
        ("I prefer short functions", Kind::Preference),
        ("Never commit to main", Kind::Rule),
        ("我们决定用 Kafka", Kind::Decision),
        ("支付模块已经上线了", Kind::Progress),
        ("We still need to renew the certificate before June", Kind::Todo),
    ] {
        assert_eq!(assess(text).kind, kind, "{text}");
    }
}

#[test]
fn a_small_change_or_a_finished_task_is_reported_for_reconciling() {
    for (said, word) in
        [("the banner is no longer green", "no longer"), ("cert's renewed", "renewed"), ("按钮改成蓝色了", "改成")]
    {
        assert!(findings(&exchange("", said)).iter().any(|finding| finding.text.contains(word)), "{said}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_turn_gives_exact_quotes_and_short_texts(
        said in "(we always use |记住|remember that |/forget |ok |1\\. |第二个|[aB3好這，。:：?\n\"“”`>#é🙃' ]){0,24}",
        reply in "(I suggest |方案|1\\. |2\\. |A\\) |B\\) | or |[a好一二：。?\n*é ]){0,16}",
        manner in proptest::sample::select(InputMode::ALL),
    ) {
        for finding in findings(&Exchange { manner, max_length: 40, ..exchange(&reply, &said) }) {
            prop_assert!(said.contains(&finding.quote) && !finding.text.is_empty() && finding.text.chars().count() <= 40);
            prop_assert!((0.0..=1.0).contains(&finding.confidence));
        }
    }
}

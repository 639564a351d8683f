// The page in Chinese, typed through an input method.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./support.js";

const locale = "zh-CN";

/** Types as an input method does: the browser gets the letters as a composition, and then the chosen characters. */
async function inputMethod(page) {
  const browser = await page.context().newCDPSession(page);
  return {
    async spell(letters) {
      for (let end = 1; end <= letters.length; end++) {
        await browser.send("Input.dispatchKeyEvent", {
          type: "rawKeyDown",
          key: letters[end - 1],
          windowsVirtualKeyCode: 229,
        });
        await browser.send("Input.imeSetComposition", {
          text: letters.slice(0, end),
          selectionStart: end,
          selectionEnd: end,
        });
      }
    },
    press: (key) => browser.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key, windowsVirtualKeyCode: 229 }),
    choose: (text) => browser.send("Input.insertText", { text }),
  };
}

function memories(sandbox) {
  for (const text of ["我对花生过敏。", "项目的截止日期是三月。"]) sandbox.remember("shop", "fact", text);
}

test("a search waits for the characters, and an input method's keys do nothing else", async (context) => {
  const { sandbox, page, see, find, press } = await open(context, memories, { locale });
  const [method, sought] = [await inputMethod(page), []];
  page.on("request", (request) => request.url().endsWith("/browse") && sought.push(request.postDataJSON().words));
  await press("/");
  await see(".memory");
  await method.spell("guomin");
  await method.press("ArrowDown");
  await method.press("Escape");
  await method.choose("過敏");
  await see("#view .memory:only-child", "花生");
  assert.deepEqual(new Set(sought), new Set(["", "過敏"]));

  await press("Escape", "n");
  await method.spell("fapiao");
  await method.press("Enter");
  await method.choose("发票编号用六位流水号");
  assert.equal(await find("dialog textarea").inputValue(), "发票编号用六位流水号");
  await press("Enter");
  await see("#panel .lead", "发票编号用六位流水号");
  assert.equal(sandbox.memory("fapiao"), undefined);
});

test("a search is not redone with half a word when a memory arrives", async (context) => {
  const { sandbox, page, see, press } = await open(context, memories, { locale });
  await press("/");
  await (await inputMethod(page)).spell("guo");
  sandbox.remember("shop", "fact", "发票编号用六位流水号。");
  await see(".memory", "流水号");
});

test("refusals are in Chinese", async (context) => {
  const { sandbox, page, see, find, press, show, search } = await open(context, memories, { locale });
  const refusals = [
    ["?!", "", "需要有文字"],
    ["长".repeat(1001), "", "最多 1000 个字符"],
    ["<private>工资</private>", "", "不会保存"],
    ["The password is hunter22", "", "密码或密钥"],
    ["图标用 Lucide", "x".repeat(61), "最多 60 个字符"],
    ["图标用 Lucide", Array.from({ length: 21 }, (_, tag) => tag).join(), "最多 20 个标签"],
    ["图标用 Lucide", "", "已暂停", ["pause"]],
    ["图标用 Lucide", "", "已被排除", ["project", "exclude", sandbox.project("shop")]],
  ];
  await press("n");
  for (const [text, tags, expected, command] of refusals) {
    if (command) sandbox.run(...command);
    await find("dialog textarea").fill(text);
    await page.getByLabel("标签").fill(tags);
    await find("dialog .primary").click();
    await see("dialog .problem", expected);
  }
  await press("Escape");

  await show("conversations");
  await search("since:zzz");
  await see("#view .problem", "看不出“zzz”是哪一天");
  for (const panel of ["conversation=n1", "memory=0123456789abcdef", "injection=7"]) {
    await page.goto(page.url().replace(/(project=\w+).*/, `$1&${panel}`));
    await see("#panel:not([aria-busy]) .problem", "它已不在这里");
  }
});

test("a change of language and theme is remembered", async (context) => {
  const { page, see } = await open(context, memories, { locale, colorScheme: "dark", view: "timeline" });
  await see("h1", "时间线");
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await paper();
  await page.getByRole("button", { name: "浅色或深色" }).click();
  await page.getByRole("button", { name: "Switch to English" }).click();
  await see("h1", "Timeline");
  assert.notEqual(await paper(), dark);
});

// Reading and searching conversations.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, upgrade } from "./support.js";

const view = "conversations";

const filler = (lines) => Array.from({ length: lines }, (_, line) => `Line ${line} says 😀 nothing new.`).join("\n");

test("each hit opens with its words marked and on the screen, and can be read on from", async (context) => {
  const { page, see, find, gone, search } = await open(
    context,
    (sandbox) => {
      const turns = Array.from({ length: 70 }, (_, number) => `${number % 2 ? "> " : ""}Step number ${number}.`);
      turns[20] = "Why does the wombat queue stall?";
      turns[29] = `> ${filler(150)}\nThe Wombat consumer had crashed.\n${filler(150)}`;
      sandbox.chat("shop", "long", 1, ...turns);
      sandbox.run("run", "--once");
    },
    { view },
  );
  await search("wombat");
  for (const words of ["queue stall", "consumer", "queue stall"]) {
    await find(".hit", words).click();
    await see("#panel .turn.sought", words);
    const mark = find("#panel mark.sought");
    assert.match(await mark.textContent(), /^wombat$/i);
    const { y } = await mark.boundingBox();
    assert.ok(y > 50 && y < page.viewportSize().height - 20, `${words} is at ${y}`);
  }
  assert.doesNotMatch(page.url(), /wombat/i);

  for (const [more, words] of [
    ["Read on", "Step number 69."],
    ["Read earlier", "Step number 0."],
  ]) {
    await find("#panel button", more).click();
    await see("#panel .turn", words);
    await gone("#panel button", more);
  }
  assert.equal(await page.locator("#panel .turn").count(), 70);
});

test("a turn that was unfolded stays so when another arrives", async (context) => {
  const { sandbox, see, find } = await open(
    context,
    (sandbox) => {
      sandbox.chat("shop", "live", 0, "Explain the build.", `> ${filler(80)}\nThat is all.`);
      sandbox.run("run", "--once");
    },
    { view },
  );
  await find(".conversation").click();
  await find("#panel button", "Show all").click();
  sandbox.chat("shop", "live", 0, "Now explain the tests.");
  sandbox.run("run", "--once");
  await see("#panel .turn", "explain the tests");
  await see("#panel .turn", "That is all.");
});

test("a conversation keeps its title once a value in it has been replaced", async (context) => {
  const { see, find, search } = await open(
    context,
    (sandbox) => {
      sandbox.chat("shop", "tuning", 48, "Tune the orders query on PostgreSQL 15", "> Added an index.");
      upgrade(sandbox);
    },
    { view },
  );
  await find(".conversation", "Tune the orders query").click();
  await see("#panel .lead", "Tune the orders query");
  await search("since:2020");
  await see(".conversation", "Tune the orders query");
});

test("markup in a chat stays text", async (context) => {
  const markup = `<img src="x" onerror="document.title='ran'">`;
  const { page, see, find, show, search } = await open(context, (sandbox) => {
    sandbox.chat("<u>shop", "first", 1, `Why does the banner ${markup} break?`, `> ${markup}`);
    sandbox.remember("<u>shop", "rule", `The banner is ${markup}`);
    sandbox.run("run", "--once");
  });
  await see(".line", markup);
  await show(view);
  await search("banner");
  await find(".hit").click();
  await see("#panel .turn.assistant", markup);
  assert.equal(await page.locator("img[src=x], u").count(), 0);
});

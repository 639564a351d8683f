// The timeline, and the log of injections.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, upgrade } from "./support.js";

const view = "timeline";

test("it leads to a memory's history, and on to its conversation", async (context) => {
  const { page, see, find, gone } = await open(context, upgrade, { view });
  await see(".event[data-tone=kept]", /scores \d+ of 30/);
  await see(".event[data-tone=replaced] .old", "PostgreSQL 15");

  await find(".event[data-tone=replaced]").click();
  await see("#panel .memory", "PostgreSQL 15");
  await find("#panel .quote", "The migration is over").click();
  await see("#panel .sought mark", "PostgreSQL 16");
  await see("#panel .turn.assistant", "Good.");

  await find(".chip[value=kept]").click();
  await gone(".event[data-tone=replaced]");
  await page.reload();
  await see("#panel .sought", "PostgreSQL 16");
});

test("new statements and injections appear by themselves", async (context) => {
  const { sandbox, see, find } = await open(context, (sandbox) => sandbox.start(), { view });
  await see(".empty", "Nothing has happened yet");
  await see(".lamp", "Listening");
  sandbox.chat("shop", "first", 0, "Remember that refunds need a ticket number.", "> Noted.");
  await see(".event", "ticket number");

  sandbox.prompt("shop", "second", "Do refunds need a ticket?");
  await find(".event[data-tone=injected]").click();
  await see("#panel .candidate[data-tone=injected]", "ticket number");
  await see("#panel section:has-text('What you were shown')", /memtail: .*ticket number/);
});

test("each injection has the words that were printed, whatever has changed since", async (context) => {
  const printed = new Map();
  const prepare = (sandbox) => {
    const todo = sandbox.remember("shop", "todo", "Rotate the staging keys");
    const supplier = sandbox.remember("shop", "fact", "Our supplier is Quillfeather.");
    const prompt = (text) => printed.set(text, sandbox.prompt("shop", "one", text));
    prompt("continue");
    sandbox.run("done", todo);
    ["go on", "/recall supplier", "/remember the logo is teal", "/forget our supplier"].forEach(prompt);
    sandbox.run("edit", supplier, "--text", "Our supplier is Marlowe.");
  };
  const { see, find, press, page } = await open(context, prepare, { view });
  await see(".event:has-text('go on')", "“Rotate the staging keys” has been done");
  for (const [prompt, text] of printed) {
    await find(".event .prompt", prompt).click();
    await see("#panel .lead", prompt);
    assert.equal(await find("#panel .block pre").textContent(), text);
  }

  await find(".event[data-tone=edited]", "Marlowe").click();
  await press("f");
  await find("dialog .danger:enabled").click();
  await see(".event:has-text('continue')", "Its text is not in the log");
  await see(".toast", "Forgotten");
  assert.doesNotMatch(await page.locator("body").innerText(), /Quillfeather|Marlowe/);
});

test("a pause leaves no event, and one without a prompt says what happened", async (context) => {
  const prepare = (sandbox) => {
    sandbox.chat("shop", "one", 1, "Remember that refunds need a ticket.", "> Noted.");
    sandbox.run("run", "--once");
    sandbox.prompt("shop", "two", "<private>my salary</private>");
    sandbox.hook("shop", "one#compacted-1", { hook_event_name: "SessionStart", source: "compact" });
    sandbox.run("pause");
    assert.match(sandbox.prompt("shop", "three", "How do refunds work?"), /need a ticket/);
  };
  const { texts, see, find } = await open(context, prepare, { view });
  assert.deepEqual(await texts(".event[data-tone=injected] .body > :first-child"), [
    "A conversation was compacted",
    "A private or empty prompt",
  ]);
  await find(".event", "compacted").click();
  await find("#panel a", "Open the conversation").click();
  await see("#panel .turn", "need a ticket");
});

test("a project with a role shows its injections", async (context) => {
  const prepare = (sandbox) => {
    sandbox.settings(`[projects."${sandbox.project("shop")}"]\nrole = "support"`);
    sandbox.remember("shop", "rule", "Refunds need a ticket.");
    sandbox.prompt("shop", "one", "continue");
  };
  const { see } = await open(context, prepare, { view });
  await see(".event[data-tone=injected]:has(.badge:text('as support'))", "Rules");
});

test("a prompt that only the log has can be forgotten", async (context) => {
  const prepare = (sandbox) => void sandbox.prompt("shop", "one", "Write to Quillfeather about the delay");
  const { see, find, show } = await open(context, prepare, { view: "memories" });
  await find("button", "Forget a topic").click();
  await find("dialog input").fill("quillfeather");
  await see("dialog .preview", "1 logged prompt");
  await find("dialog .danger:enabled").click();
  await see(".toast", "Forgotten");
  await show("timeline");
  await see(".empty", "Nothing has happened yet");
});

test("after midnight, today is yesterday", async (context) => {
  let time;
  const prepare = async (sandbox, page) => {
    sandbox.remember("shop", "fact", "The logo is teal.");
    time = Date.parse(sandbox.memory("teal").first_seen);
    await page.clock.setFixedTime(time);
  };
  const { page, see } = await open(context, prepare, { view });
  await see(".day", "Today");
  await page.clock.setFixedTime(time + 24 * 3_600_000);
  await see(".day", "Yesterday");
});

// A key or a click acts on what is highlighted.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, stall, upgrade } from "./support.js";

const view = "memories";
const CURRENT = "#view .row[aria-current]";

/** They are listed in this order. */
const FACTS = [
  "The logo is teal.",
  "Invoices go out on Mondays.",
  "Icons come from Lucide.",
  "Staging runs in Frankfurt.",
  "Refunds take a week.",
];

function facts(sandbox) {
  for (const text of FACTS.toReversed()) sandbox.remember("shop", "fact", text);
}

const states = (sandbox) => FACTS.map((text) => sandbox.memory(text)?.state);

test("a memory is added, found, edited, archived and forgotten from the keyboard", async (context) => {
  const { sandbox, page, see, find, gone, press } = await open(context, upgrade);
  const submit = (text) =>
    find("dialog textarea")
      .fill(text)
      .then(() => press("Enter"));
  await press("n");
  await submit("?!");
  await see("dialog .problem", "needs some words");
  await submit("My cat is called Miso.");
  await see("#panel .lead", "Miso");

  await press("Escape", "/");
  await page.keyboard.type("postg");
  await see("#view .memory:first-child", "PostgreSQL 16");
  await press("ArrowDown", "Enter");
  await see("#panel .lead", "PostgreSQL 16");

  await press("e");
  await submit("We run PostgreSQL 17.");
  await gone("dialog");
  await see("#panel .lead", "PostgreSQL 17");
  await press("a");
  await see(".toast", "Marked archived");
  await press("u");
  await see(".toast", "Undone");
  assert.match(sandbox.run("list"), /We run PostgreSQL 17/);

  await press("f");
  await see("dialog .preview", "PostgreSQL 17");
  await find("dialog .danger").press("Enter");
  await see(".toast", "Forgotten");
  assert.doesNotMatch(
    sandbox.run("export") + sandbox.run("export", "--turns") + (await page.content()),
    /PostgreSQL 1[67]/,
  );
});

test("when a row goes, the highlight, the panel and the keys go on to the next", async (context) => {
  const { sandbox, see, find, gone, press } = await open(context, facts, { view });
  await find(".memory", "teal").click();
  await press("a");
  await see(CURRENT, "Mondays");
  await see("#panel .lead", "Mondays");
  await press("a");
  await see(CURRENT, "Lucide");
  await press("f");
  await see("dialog .preview", "Lucide");
  await find("dialog .danger").press("Enter");
  await see(`${CURRENT}:focus`, "Frankfurt");
  await see("#panel .lead", "Frankfurt");
  await gone("dialog");
  await press("j");
  await see(CURRENT, "Refunds");
  assert.deepEqual(states(sandbox), ["archived", "archived", undefined, "active", "active"]);
});

test("keys reach the highlighted row while the panel still shows the last one", async (context) => {
  const { sandbox, page, see, find, press } = await open(context, facts, { view });
  await find(".memory", "teal").click();
  await see("#panel .lead", "teal");
  const resume = await stall(page, "why");
  await press("j", "a", "a");
  await see(CURRENT, "Lucide");
  assert.deepEqual(states(sandbox), ["active", "archived", "active", "active", "active"]);
  resume();
  await see(".toast", "Mondays");
  await press("u");
  await see(CURRENT, "Mondays");
});

test("a double click or a held key acts once, and each change is undone in turn", async (context) => {
  const { sandbox, page, see, find, press } = await open(context, facts, { view });
  await find(".memory", "teal").click();
  await find("#panel button", "Archive").click();
  await see("#panel .lead", "Mondays");
  await find("#panel button", "Archive").dispatchEvent("click", { detail: 2 });
  await page.keyboard.down("x");
  await see(".toast", "DroppedInvoices");
  await page.keyboard.down("x");
  await page.keyboard.up("x");
  assert.deepEqual(states(sandbox), ["archived", "dropped", "active", "active", "active"]);
  for (const words of ["Invoices", "The logo"]) {
    await press("u");
    await see(".toast", `Undone${words}`);
  }
  assert.deepEqual(states(sandbox), Array(5).fill("active"));
});

test("u takes back the change that is still under way, not the one before", async (context) => {
  const { sandbox, page, see, press } = await open(context, facts, { view });
  await press("j", "a");
  await see(".toast", "teal");
  const resume = await stall(page, "answer_review");
  await press("x", "u");
  resume();
  await see(".toast", "UndoneInvoices");
  assert.deepEqual(states(sandbox).slice(0, 2), ["archived", "active"]);
});

test("a change from elsewhere moves the highlight to no other row", async (context) => {
  const { sandbox, see, gone, press } = await open(context, facts, { view });
  await press("j");
  await see(CURRENT, "teal");
  sandbox.run("edit", sandbox.memory("teal").id, "--state", "archived");
  await gone("#view .memory", "teal");
  await gone(CURRENT);
});

test("a candidate is archived by a, and kept by y", async (context) => {
  const prepare = (sandbox) => {
    facts(sandbox);
    for (const words of ["teal", "Mondays"]) sandbox.run("edit", sandbox.memory(words).id, "--state", "candidate");
  };
  const { sandbox, page, see, gone, press } = await open(context, prepare, { view });
  await page.getByLabel("State").selectOption("candidate");
  await gone(".memory", "Lucide");
  await page.getByLabel("State").blur();
  await press("j", "a");
  await see(CURRENT, "Mondays");
  await press("y");
  await see(".toast", "Kept");
  assert.deepEqual(states(sandbox).slice(0, 2), ["archived", "active"]);
});

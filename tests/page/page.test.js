// The page in a real browser. Each test has its own home folder, and waits for what it expects rather than for a time.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox, firstLine, launchBrowser } from "./sandbox.js";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Fails the test if the page throws, breaks its content policy, or requests anything from elsewhere. */
async function open(context, prepare, options = {}) {
  const sandbox = new Sandbox();
  const page = await browser.newPage({ timezoneId: "UTC", locale: "en-GB", ...options });
  const faults = [];
  context.after(async () => {
    await page.close();
    await sandbox.close();
    assert.deepEqual(faults, []);
  });
  await prepare(sandbox);
  const link = new URL(await sandbox.serve());
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => new URL(request.url()).origin === link.origin || faults.push(request.url()));
  await page.goto(link.href);
  const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  return { sandbox, page, link, see };
}

function upgrade(sandbox) {
  sandbox.chat("shop", "setup", 72, "Remember that our database is PostgreSQL 15.", "> Noted.");
  sandbox.chat(
    "shop",
    "upgrade",
    1,
    "The migration is over. Remember that our database is PostgreSQL 16 now.",
    "> Good.",
  );
  sandbox.run("run", "--once");
}

test("the timeline leads to a memory's history, and on to its conversation", async (context) => {
  const { page, see } = await open(context, upgrade);
  await see(".event[data-tone=kept]", /scores \d+ of 30/);
  await see(".event[data-tone=replaced] .old", "PostgreSQL 15");
  assert.ok(!page.url().includes("token"));

  await page.locator(".event[data-tone=replaced]").click();
  await see("#panel .memory", "PostgreSQL 15");
  await page.locator("#panel .quote", { hasText: "The migration is over" }).click();
  await see("#panel .sought", "PostgreSQL 16");
  await see("#panel .turn.assistant", "Good.");

  await page.locator(".chip[value=kept]").click();
  await page.locator(".event[data-tone=replaced]").waitFor({ state: "detached" });
  await page.reload();
  await see("#panel .sought", "PostgreSQL 16");
});

test("new statements and injections appear by themselves", async (context) => {
  const { sandbox, page, see } = await open(context, (sandbox) => sandbox.spawn("run"));
  await see(".empty", "Nothing has happened yet");
  await see(".lamp", "Listening");
  sandbox.chat("shop", "first", 0, "Remember that refunds need a ticket number.", "> Noted.");
  await see(".event", "ticket number");

  sandbox.run("remember", "--project", sandbox.project("shop"), "--kind", "fact", "The logo is teal.");
  await sandbox.prompt("shop", "second", "Do refunds need a ticket?");
  await page.locator(".event[data-tone=injected]").click();
  await see("#panel .candidate[data-tone=injected]", "ticket number");
  await see("#panel .candidate", "teal");
});

test("a memory is added, found, edited, archived and forgotten from the keyboard", async (context) => {
  const { sandbox, page, see } = await open(context, upgrade);
  const { keyboard } = page;
  const submit = async (text) => {
    await page.locator("dialog textarea").fill(text);
    await keyboard.press("Enter");
  };
  await see(".event");
  await keyboard.press("n");
  await submit("?!");
  await see("dialog .problem", "needs some words");
  await submit("My cat is called Miso.");
  await see("#panel .lead", "Miso");

  await keyboard.press("Escape");
  await page.locator("#panel").waitFor({ state: "hidden" });
  await keyboard.press("/");
  await see("input.find:focus");
  await keyboard.type("postg");
  await see("#view .memory:first-child", "PostgreSQL 16");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await see("#panel .lead", "PostgreSQL 16");

  await keyboard.press("e");
  await submit("We run PostgreSQL 17.");
  await see("#panel .lead", "PostgreSQL 17");
  await keyboard.press("a");
  await see("#panel > .meta", "Archived");
  await keyboard.press("u");
  await see("#panel > .meta", "Active");
  assert.match(sandbox.run("list"), /We run PostgreSQL 17/);

  await keyboard.press("f");
  await see("dialog .preview", "PostgreSQL 17");
  await page.locator("dialog .danger").press("Enter");
  await see(".toast", "Forgotten");
  assert.doesNotMatch(sandbox.run("export") + sandbox.run("export", "--turns"), /PostgreSQL 1[67]/);
});

test("forgetting a topic shows what would go, and cancelling keeps it", async (context) => {
  const { sandbox, page, see } = await open(context, upgrade);
  await page.locator("nav a", { hasText: "Memories" }).click();
  for (const [answer, turnsLeft] of [
    ["Cancel", /migration/],
    ["Forget for good", /^(?![^]*migration)/],
  ]) {
    await page.getByRole("button", { name: "Forget a topic" }).click();
    await page.locator("dialog input").fill("migration");
    await see("dialog .preview", "The migration is over.");
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: answer }).click();
    await page.locator("dialog").waitFor({ state: "detached" });
    assert.match(sandbox.run("export", "--turns"), turnsLeft);
  }
});

test("a tried prompt shows what its project would be told", async (context) => {
  const { page, see } = await open(context, upgrade);
  await page.keyboard.press("4");
  await page.locator("textarea.find").fill("Which PostgreSQL database do we have?");
  await see(".empty", "Nothing would be told");
  await page.locator("#sidebar select").selectOption({ label: "shop" });
  await see(".block", "PostgreSQL 16");
  await see(".candidate", "Bears on the prompt");
});

test("markup in a chat stays text", async (context) => {
  const markup = `<img src="x" onerror="document.title='ran'">`;
  const { page, see } = await open(context, (sandbox) => {
    sandbox.chat("<u>shop", "first", 1, `Why does the banner ${markup} break?`, `> ${markup}`);
    sandbox.run("remember", `The banner is ${markup}`);
    sandbox.run("run", "--once");
  });
  await see(".event", markup);
  await page.keyboard.press("3");
  await page.locator("input.find").fill("banner");
  await page.locator("#view .row:has(mark)").click();
  await see("#panel .turn.assistant", markup);
  assert.equal(await page.locator("img[src=x], u").count(), 0);
});

test("it speaks Chinese, and remembers a change of language and theme", async (context) => {
  const prepare = (sandbox) =>
    ["我对花生过敏。", "项目的截止日期是三月。"].map((text) => sandbox.run("remember", text));
  const { page, see } = await open(context, prepare, { locale: "zh-CN", colorScheme: "dark" });
  await see("h1", "时间线");
  await page.keyboard.press("2");
  await page.locator("input.find").fill("過敏");
  await see("#view .memory:only-child", "花生");

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await paper();
  await page.getByRole("button", { name: "浅色或深色" }).click();
  await page.getByRole("button", { name: "Switch to English" }).click();
  await see("h1", "Memories");
  assert.notEqual(await paper(), dark);
});

test("a long list loads as it is scrolled", async (context) => {
  const { page, see } = await open(context, (sandbox) => {
    for (let number = 0; number < 120; number++)
      sandbox.chat("shop", `chat-${number}`, number, `Look at ticket ${number}`);
    sandbox.run("run", "--once");
  });
  await page.keyboard.press("3");
  await see(".conversation", "ticket 49");
  assert.equal(await page.locator(".conversation").count(), 50);
  for (const next of ["ticket 99", "ticket 119"]) {
    await page.locator(".list-end").scrollIntoViewIfNeeded();
    await see(".conversation", next);
  }
  assert.equal(await page.locator(".conversation").count(), 120);
});

test("a conflict with a teammate is listed until it is settled", async (context) => {
  const teammate = new Sandbox();
  context.after(() => teammate.close());
  const remote = teammate.project("remote.git");
  teammate.git("init", "--bare", remote);
  const say = (sandbox, name, text) => {
    const shop = sandbox.project("shop");
    sandbox.git("config", "--global", "user.name", name);
    sandbox.git("config", "--global", "user.email", `${name}@example.test`);
    sandbox.run("remember", "--project", shop, "--kind", "fact", text);
    sandbox.run("sync", "team", remote, "--project", shop, "--yes");
  };
  const { sandbox, page, see } = await open(context, (sandbox) => {
    say(teammate, "Ann", "The API listens on port 8080.");
    say(sandbox, "Bo", "The API listens on port 9090.");
  });
  const tab = page.locator("nav a", { hasText: "Conflicts" });
  await tab.click();
  await see(".conflict", "@Ann");
  await page.getByRole("button", { name: "Keep the earlier" }).click();
  await tab.waitFor({ state: "hidden" });
  assert.match(sandbox.run("list"), /^[^\n]*8080[^\n]*\n$/);
});

test("without the token it shows nothing, and the link restores it", async (context) => {
  const { page, link, see } = await open(context, upgrade);
  await see(".event");
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await see(".disconnected", "memtail ui");
  assert.doesNotMatch(await page.content(), /PostgreSQL/);
  await page.goto(link.href);
  await see(".event", "PostgreSQL");
});

test("the browser is opened through a private file, not with the token as an argument", async (context) => {
  const sandbox = new Sandbox();
  context.after(() => sandbox.close());
  upgrade(sandbox);
  const [folder, record] = [sandbox.project("bin"), `${sandbox.home}/opened`];
  for (const opener of ["xdg-open", "open"]) {
    fs.writeFileSync(`${folder}/${opener}`, `#!/bin/sh\nprintf %s "$*" >> ${record}`, { mode: 0o700 });
  }
  fs.writeFileSync(record, "");
  Object.assign(sandbox.env, { PATH: folder, DISPLAY: "none" });
  const { origin } = new URL(await firstLine(sandbox.spawn("ui", "--port", "0")));
  for (let tries = 0; !fs.statSync(record).size && tries < 3000; tries++) await sleep(20);
  const file = fs.readFileSync(record, "utf8");
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);

  const second = await browser.newPage();
  context.after(() => second.close());
  await second.goto(`file://${file}`, { waitUntil: "commit" });
  await second.locator(".event").first().waitFor();
  assert.equal(second.url(), `${origin}/`);
});

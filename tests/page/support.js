// What the tests share. Each has its own home folder, and waits for what it expects rather than for a time.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { Sandbox, launchBrowser } from "./sandbox.js";

export let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Only there to end a test that has failed. */
const TIMEOUT = 60_000;

const VIEWS = ["notes", "review", "timeline", "memories", "conversations", "reflections", "prompt"];

export function newSandbox(context) {
  const sandbox = new Sandbox();
  context.after(() => sandbox.close());
  return sandbox;
}

/**
 * Opens the page on a home folder that `prepare` has filled. `memtail ui` runs in `folder`, and the other options are
 * the browser's. Fails the test if the page throws, breaks its content policy, or requests anything from elsewhere.
 */
export async function open(context, prepare, { view, folder, ...options } = {}) {
  const page = await browser.newPage({ timezoneId: "UTC", locale: "en-GB", reducedMotion: "reduce", ...options });
  const faults = [];
  context.after(() => page.close());
  const sandbox = newSandbox(context);
  context.after(() => assert.deepEqual(faults, []));
  await prepare(sandbox, page);
  const link = new URL(await sandbox.serve(folder && sandbox.project(folder)));
  page.setDefaultTimeout(TIMEOUT);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => new URL(request.url()).origin === link.origin || faults.push(request.url()));
  await page.goto(link.href);

  const find = (selector, hasText) => page.locator(selector, { hasText }).first();
  const loaded = () => find(".live:not([aria-busy])").waitFor({ state: "attached" });
  const tools = {
    find,
    see: (selector, hasText) => find(selector, hasText).waitFor(),
    gone: (selector, hasText) => find(selector, hasText).waitFor({ state: "detached" }),
    texts: (selector) => page.locator(selector).allTextContents(),
    press: async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    },
    show: (name) => page.locator("nav a").nth(VIEWS.indexOf(name)).click().then(loaded),
    choose: (label) => page.locator("#sidebar select").selectOption({ label }).then(loaded),
    search: (words) => find("#view .find").fill(words).then(loaded),
  };
  await loaded();
  if (view) await tools.show(view);
  return { sandbox, page, link, ...tools };
}

export function upgrade(sandbox) {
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

/** Holds back the answers to one operation, as a daemon that hangs would, until the returned function is called. */
export async function stall(page, operation) {
  let resume;
  const resumed = new Promise((resolve) => (resume = resolve));
  await page.route(`**/v1/${operation}`, (route) => resumed.then(() => route.continue()));
  return resume;
}

// Who gets to see the page.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { firstLine } from "./sandbox.js";
import { browser, newSandbox, open, upgrade } from "./support.js";

test("without the token it shows nothing, and the link restores it", async (context) => {
  const { page, link, see } = await open(context, upgrade);
  await see(".line");
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await see(".disconnected", "memtail ui");
  assert.doesNotMatch(await page.content(), /PostgreSQL/);
  await page.goto(link.href);
  await see(".line", "PostgreSQL");
});

test("the browser is opened through a private file, not with the token as an argument", async (context) => {
  const sandbox = newSandbox(context);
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
  await second.locator(".line").first().waitFor();
  assert.match(second.url(), new RegExp(`^${origin}/#view=notes&project=\\w+$`));
});

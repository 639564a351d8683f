// Choosing a project, and what a reload keeps.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { open, upgrade } from "./support.js";

test("projects with one folder name are told apart wherever they are named", async (context) => {
  const { texts, choose } = await open(
    context,
    (sandbox) => {
      sandbox.remember("acme/api", "fact", "The logo is teal.");
      sandbox.remember("beta/api", "fact", "Icons come from Lucide.");
    },
    { view: "memories" },
  );
  await choose("All projects");
  assert.deepEqual(await texts("#sidebar option"), ["All projects", "acme/api", "beta/api"]);
  assert.deepEqual(await texts(".memory .project"), ["beta/api", "acme/api"]);
});

test("a project lists its conversations though a repository has been made around it", async (context) => {
  const { see, choose } = await open(
    context,
    (sandbox) => {
      sandbox.chat("shop/web", "first", 5, "Why is the banner blank?", "> It had no image.");
      sandbox.run("run", "--once");
      sandbox.git("init", sandbox.project("shop"));
    },
    { view: "conversations" },
  );
  await choose("web");
  await see(".conversation", "banner");
});

test("a reload and a change of language keep the project, the filters and the search", async (context) => {
  const { page, see, find, texts, choose, search } = await open(
    context,
    (sandbox) => {
      sandbox.remember("blog", "fact", "The blog's database is SQLite.");
      sandbox.remember("blog", "rule", "Back the database up before a release.");
      sandbox.remember("blog", "fact", "The logo is teal.");
      sandbox.remember("shop", "fact", "Our database is PostgreSQL.");
    },
    { view: "memories" },
  );
  await choose("blog");
  await find(".chip[value=fact]").click();
  await search("database");
  await page.getByRole("button", { name: "切换到中文" }).click();
  await see("h1", "记忆");
  await page.reload();
  await see(".memory");
  assert.deepEqual(await texts(".memory > p"), ["The blog's database is SQLite."]);
  assert.doesNotMatch(page.url(), /blog|database|token/);
});

test("a project with a store of its own keeps to that store", async (context) => {
  const { sandbox, page, see, find, texts, press, choose } = await open(
    context,
    (sandbox) => {
      upgrade(sandbox);
      sandbox.prompt("shop", "one", "A prompt in the shop");
      fs.mkdirSync(`${sandbox.home}/vault`);
      sandbox.run("project", "separate", sandbox.project("client"), "--store", `${sandbox.home}/vault/client`);
      sandbox.remember("client", "fact", "The client's logo is teal.");
      sandbox.prompt("client", "two", "A prompt for the client");
    },
    { view: "timeline" },
  );
  await choose("client");
  await find(".event[data-tone=injected]").click();
  await see("#panel .lead", "for the client");
  await page.reload();
  await see("#panel .lead", "for the client");

  await press("n");
  assert.deepEqual(await texts("dialog select[aria-label=Project] option"), ["client"]);
  await press("Escape");
  await find(".event[data-tone=kept]").click();
  await see("#panel .lead", "teal");
  assert.doesNotMatch((await texts("#panel button")).join(), /Everywhere/);
  await press("x");
  await see(".toast", "Dropped");
  await choose("shop");
  await press("u");
  await see(".toast", "Undone");
  assert.match(sandbox.run("list", "--project", sandbox.project("client")), /teal/);
});

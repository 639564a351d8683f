// Finding, adding, editing and forgetting memories.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, upgrade } from "./support.js";

const view = "memories";

async function add({ page, find, press, gone }, text, fields = {}) {
  await press("n");
  await find("dialog textarea").fill(text);
  if (fields.kind) await page.getByRole("dialog").getByLabel("Kind").selectOption(fields.kind);
  if (fields.tags) await page.getByLabel("Tags").fill(fields.tags);
  await find("dialog .primary").click();
  await gone("dialog");
}

test("a search that matches nothing says so before anything else", async (context) => {
  const { texts, search } = await open(context, upgrade, { view });
  for (const words of ["zzyzx", "zzyzx database"]) {
    await search(words);
    assert.deepEqual(await texts(".list > :first-child h2"), ["Nothing matches"]);
  }
  assert.match((await texts(".list > .day + .memory")).join(), /PostgreSQL 16/);
});

test("tags are kept as they were typed, and found whole in either language", async (context) => {
  const tools = await open(
    context,
    (sandbox) => {
      upgrade(sandbox);
      sandbox.remember("shop", "fact", "Builds run on every push.", "--tags", "ci");
      sandbox.remember("shop", "fact", "Sources are listed in APA style.", "--tags", "citations");
    },
    { view },
  );
  const { sandbox, texts, search } = tools;
  await add(tools, "The importer needs the SDK.", { tags: "#dotnet #tools, c#，部署" });
  assert.deepEqual(sandbox.memory("importer").tags, ["dotnet", "tools", "c#", "部署"]);
  const found = { "#ci": ["Builds"], "#C#": ["The"], "#c": [], "＃部署": ["The"], "#数据库": ["our"] };
  for (const [words, starts] of Object.entries(found)) {
    await search(words);
    assert.deepEqual(
      (await texts("#view .memory > p")).map((text) => text.split(" ")[0]),
      starts,
      words,
    );
  }
});

test("a memory that repeats a known one keeps the kind and tags that it was given", async (context) => {
  const tools = await open(
    context,
    (sandbox) => void sandbox.remember("shop", "fact", "Icons come from Lucide.", "--tags", "icons"),
  );
  await add(tools, "Icons come from Lucide.", { kind: "rule", tags: "design" });
  await tools.see(".toast", "Known already");
  const { kind, tags } = tools.sandbox.memory("Lucide");
  assert.deepEqual([kind, tags], ["rule", ["icons", "design"]]);
});

test("an old fact that is made progress stays active", async (context) => {
  const { sandbox, page, see, find, press } = await open(
    context,
    (sandbox) => {
      sandbox.chat("shop", "old", 24 * 200, "Remember that our database is PostgreSQL 15.");
      sandbox.run("run", "--once");
    },
    { view },
  );
  await press("j", "e");
  await page.getByRole("dialog").getByLabel("Kind").selectOption("progress");
  await find("dialog .primary").click();
  await see(".toast", "Saved");
  const { kind, state } = sandbox.memory("PostgreSQL");
  assert.deepEqual([kind, state], ["progress", "active"]);
});

test("a memory that was brought back stays when its replacer is repeated, and is forgotten with its copies", async (context) => {
  const { sandbox, page, see, find, press } = await open(context, upgrade, { view });
  await page.getByLabel("State").selectOption("");
  await find(".memory", "PostgreSQL 15").click();
  await press("a");
  await see(".toast", "Marked active");
  sandbox.chat("shop", "again", 0, "Remember that our database is PostgreSQL 16 now.");
  sandbox.run("run", "--once");
  await see(".memory:has-text('PostgreSQL 16')", "said 2 times");
  assert.equal(sandbox.memory("PostgreSQL 15").state, "active");

  await press("a");
  await see(".toast", "Marked archived");
  const copy = sandbox.remember("shop", "fact", sandbox.memory("PostgreSQL 15").text);
  await find(`.memory[href*="${copy}"]`).click();
  await press("f");
  await see("dialog .preview", "2 memories go");
  await find("dialog .danger").click();
  await see(".toast", "Forgotten");
  assert.equal(sandbox.memory("PostgreSQL 15"), undefined);
});

test("forgetting a topic finds what holds everywhere, and only its button confirms", async (context) => {
  const { sandbox, page, see, find, gone, press } = await open(
    context,
    (sandbox) => {
      upgrade(sandbox);
      sandbox.run("remember", "--global", "My cat is called Miso.");
    },
    { view },
  );
  await see(".memory", "Miso");
  for (const answer of ["Cancel", "Forget for good"]) {
    assert.ok(sandbox.memory("Miso"));
    await find("button", "Forget a topic").click();
    await find("dialog input").fill("miso");
    await see("dialog .preview", "My cat is called Miso.");
    await press("Enter");
    await page.getByRole("button", { name: answer }).click();
    await gone("dialog");
  }
  assert.equal(sandbox.memory("Miso"), undefined);
});

test("a long list draws only the rows near the screen, and keys and the scroll bar reach all of it", async (context) => {
  const COUNT = 400;
  const { sandbox, page, see, texts, press } = await open(
    context,
    (sandbox) => {
      for (let number = 0; number < COUNT; number++)
        sandbox.chat("shop", `chat-${number}`, number / 100, `Look at ticket ${number}.`);
      sandbox.run("run", "--once");
    },
    { view: "conversations" },
  );
  for (let number = 0; number < 130; number++) {
    await page.locator(".conversation", { hasText: `ticket ${number}.` }).waitFor();
    await press("j");
  }
  await see(".conversation[aria-current]", "ticket 129.");
  assert.ok((await texts(".conversation")).length <= 100);

  const top = async () => Math.round((await page.locator(".conversation[aria-current]").boundingBox()).y);
  const before = await top();
  sandbox.chat("shop", "newest", 0, "Look at the newest ticket.");
  sandbox.run("run", "--once");
  await see(".health", `${COUNT + 1} turns`);
  assert.ok(Math.abs((await top()) - before) <= 1);

  const scrollUntil = (place, words) =>
    page.waitForFunction(
      ([place, words]) => {
        scrollTo(0, place);
        return document.querySelector(".list").textContent.includes(words);
      },
      [place, words],
    );
  await scrollUntil(1e9, `ticket ${COUNT - 1}.`);
  await scrollUntil(0, "newest ticket");
});

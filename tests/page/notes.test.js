// The notes that the page opens on, trying a prompt, and reflections.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, stall, upgrade } from "./support.js";

const RULE = "Always run the linter before you commit.";

test("it opens on the notes as the hook gives them, with how often each was said and told", async (context) => {
  let told;
  const { sandbox, page, see, find, texts } = await open(context, (sandbox) => {
    sandbox.chat("blog", "old", 99, "Remember that posts are written in Markdown.");
    for (const session of ["a", "b", "c"]) sandbox.chat("shop", session, 5, RULE, "> Will do.");
    upgrade(sandbox);
    told = sandbox.prompt("shop", "one", "continue");
    for (const session of ["one", "one#compacted-1", "two"]) sandbox.prompt("shop", session, "continue");
  });
  await see("h1", "shop");
  assert.deepEqual(await texts(".line:has-text('Always run the linter')[href] .tally b"), ["3", "2"]);
  assert.deepEqual((await texts(".list h2")).sort(), told.match(/(?<=^## ).*/gm).sort());
  assert.equal(await page.locator(".line").count(), told.match(/^- /gm).length);

  sandbox.prompt("shop", "three", "continue");
  await see(".line:has-text('Always run the linter') .tally", "told3");
  await find("button", "Exact text").click();
  assert.equal((await find(".block pre").textContent()).trimEnd(), told);
});

test("it opens on the project that it is run in, and leads to the others", async (context) => {
  const prepare = (sandbox) => {
    sandbox.remember("blog", "rule", "Posts are written in Markdown.");
    sandbox.remember("shop", "rule", RULE);
  };
  const { see, find, choose } = await open(context, prepare, { folder: "blog" });
  await see(".line", "Markdown");
  await choose("All projects");
  await find(".project-card", "shop").click();
  await see(".line", "linter");
});

test("a memory that was corrected and moved is not told in its old words", async (context) => {
  const { sandbox, page, see, find, gone } = await open(context, (sandbox) => {
    sandbox.chat(
      "shop",
      "a",
      3,
      "Remember that the gateway listens on port 7100. Please fix its health check.",
      "> Fixed the check of the gateway on port 7100.",
    );
    sandbox.chat("blog", "b", 9, "Why is the feed empty?");
    sandbox.run("run", "--once");
  });
  await find("a.line", "7100").click();
  await page.keyboard.press("e");
  await find("dialog textarea").fill("The gateway listens on port 7200.");
  await page.getByRole("dialog").getByLabel("Project").selectOption({ label: "blog" });
  await find("dialog .primary").click();
  await see(".toast", "Saved");
  await gone("#view .row", /7[12]00/);
  assert.match(sandbox.prompt("blog", "next", "continue"), /7200/);
});

test("a tried prompt counts all that was cut, and says when it is waiting", async (context) => {
  const things =
    "logo banner footer favicon header sidebar button cursor border shadow badge ribbon toolbar spinner tooltip".split(
      " ",
    );
  const prepare = (sandbox) => {
    upgrade(sandbox);
    for (const thing of things) sandbox.remember("shop", "todo", `Repaint the ${thing}`);
  };
  const { page, see, find, search } = await open(context, prepare, { view: "prompt" });
  await search("Which PostgreSQL database do we have?");
  await see(".block", "PostgreSQL 16");
  await see(".candidate", "Bears on the prompt");
  await see(".day", `the best 12 of ${things.length}`);

  const resume = [await stall(page, "context"), await stall(page, "pulse")];
  await find(".find").fill("Is the logo done?");
  await see("#view .waiting p", "Waiting for memtail");
  await see(".lamp", "Not answering");
  resume.forEach((resume) => resume());
  await see(".block", "Repaint the logo");
  await see(".lamp", "Daemon stopped");
});

test("a reflection is shown with what it changed, and can be undone", async (context) => {
  const prepare = async (sandbox) => {
    sandbox.chat("shop", "a", 3, "Could you look into how the wombat queue drains at 0300?", "> Yes.", RULE);
    await sandbox.reflect("shop", ({ cite, draft }) => ({
      notes: [
        {
          text: "The wombat queue drains at 0300.",
          cites: cite("the wombat queue drains at 0300"),
          kind: "fact",
          scores: [9, 8, 7],
        },
      ],
      drop: [draft("linter")],
    }));
  };
  const { sandbox, see, find, show } = await open(context, prepare, { view: "timeline" });
  await see(".event", "A reflection wrote it");
  await see(".event", "A reflection found it to be junk");
  await show("reflections");
  await see(".change:has-text('Added 1') + .memory", "wombat");
  await see(".change:has-text('junk 1') + .memory", "linter");
  await find(".reflection button", "Undo").click();
  await find("dialog .danger").click();
  await see(".empty", "No reflections yet");
  assert.deepEqual([sandbox.memory("The wombat queue"), sandbox.memory("linter").state], [undefined, "active"]);
});

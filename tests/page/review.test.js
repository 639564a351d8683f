// The review: each kind of question, its answers, and undoing them.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { newSandbox, open } from "./support.js";

const view = "review";
const CURRENT = ".card[aria-current]";

/** The latest first, as they are asked about. */
const SAID = [
  "Always run the linter before you commit.",
  "Never edit the generated files under api/gen.",
  "We always use pnpm in this project.",
  "Prices are stored in cents, never as floats.",
];

function said(sandbox) {
  SAID.forEach((text, place) => sandbox.chat("shop", `chat-${place}`, place + 1, `Fix the build. ${text}`, "> Done."));
  sandbox.run("run", "--once");
}

function team(context) {
  const ann = newSandbox(context);
  const remote = ann.project("remote.git");
  ann.git("init", "--bare", remote);
  return { ann, remote };
}

test("new memories are kept, dropped, edited and widened with one key each, and undone in turn", async (context) => {
  const { sandbox, see, find, gone, press } = await open(context, said, { view });
  await see("nav .count", "4");
  await see(`${CURRENT} .quote`, `Fix the build. ${SAID[0]}`);
  await press("y");
  await see(CURRENT, "generated");
  await press("x");
  await see(CURRENT, "pnpm");
  await press("e");
  await find("dialog textarea").fill("Install packages with pnpm.");
  await press("Enter");
  await see(CURRENT, "cents");
  await gone("dialog");
  await press("g");
  await see(".toast", "Holds everywhere");
  await see(".empty", "Nothing to review");
  assert.equal(sandbox.memory("linter").confirmed, true);
  assert.equal(sandbox.memory("generated").state, "dropped");
  assert.equal(sandbox.memory("pnpm").text, "Install packages with pnpm.");
  assert.equal(sandbox.memory("cents").project, null);

  for (const words of ["cents", "always use pnpm", "generated", "linter"]) {
    await press("u");
    await see(".toast:has-text('Undone')", words);
    await see(CURRENT, words);
  }
  assert.equal(sandbox.memory("generated").state, "active");
});

test("a click answers its own card, whichever was highlighted", async (context) => {
  const { sandbox, page, see, find } = await open(context, said, { view });
  await find(".card", "generated").getByRole("button", { name: "Drop" }).click();
  await see(CURRENT, "pnpm");
  await page.locator(`${CURRENT} .quote`).click();
  await see("#panel .sought mark", "pnpm");
  assert.deepEqual(
    ["linter", "generated"].map((words) => sandbox.memory(words).state),
    ["active", "dropped"],
  );
});

test("what is about the person can be held to its project, and a doubtful one kept", async (context) => {
  const { sandbox, see, press } = await open(
    context,
    (sandbox) => {
      sandbox.settings("[summary]\nmin_score_sum = 30");
      sandbox.chat("shop", "a", 1, "I'm vegetarian.");
      sandbox.run("run", "--once");
      assert.equal(sandbox.memory("vegetarian").project, null);
    },
    { view },
  );
  await see(`${CURRENT}[data-reason=doubtful] button`, "Only shop");
  await press("h");
  await see(".empty", "Nothing to review");
  const { project, state } = sandbox.memory("vegetarian");
  assert.deepEqual([project, state], [sandbox.project("shop"), "active"]);
});

test("what was said three times goes into the project's file only on its key, and comes out again", async (context) => {
  const { sandbox, see, press } = await open(
    context,
    (sandbox) => {
      sandbox.write("code/shop/CLAUDE.md", "# Shop\n");
      for (const session of ["a", "b", "c"]) sandbox.chat("shop", session, 1, SAID[0]);
      sandbox.run("run", "--once");
    },
    { view },
  );
  const file = () => fs.readFileSync(`${sandbox.project("shop")}/CLAUDE.md`, "utf8");
  await see(`${CURRENT} button`, "Add to CLAUDE.md");
  assert.equal(file(), "# Shop\n");
  await press("p");
  await see(".toast", "Added to the file");
  assert.match(file(), /run the linter/);
  await press("u");
  await see(".toast", "Undone");
  assert.equal(file(), "# Shop\n");
});

test("of two that may contradict each other, the earlier can be kept", async (context) => {
  const { sandbox, see, find, press } = await open(
    context,
    (sandbox) => {
      sandbox.chat("blog", "c", 50, SAID[0]);
      sandbox.chat("shop", "a", 9, "Our production database is PostgreSQL 15.");
      sandbox.run("run", "--once");
      sandbox.run("review", "keep", sandbox.memory("15").id);
      sandbox.chat("shop", "b", 0, "Our production database is now PostgreSQL 17.");
      sandbox.run("run", "--once");
    },
    { view },
  );
  await see(`${CURRENT}[data-reason=contradiction]`, /PostgreSQL 15.*PostgreSQL 17/);
  await press("o");
  await find("a", "Review 1 in other projects").click();
  await see(CURRENT, "linter");
  assert.deepEqual(
    ["15", "17"].map((words) => sandbox.memory(words).state),
    ["active", "dropped"],
  );
});

test("a line of the project's file that was contradicted is pointed out", async (context) => {
  const { see, press, gone } = await open(
    context,
    (sandbox) => {
      sandbox.write("code/shop/CLAUDE.md", "# Shop\n\n- The API listens on port 8080.\n");
      sandbox.remember("shop", "fact", "The API listens on port 9090.");
    },
    { view },
  );
  await see(`${CURRENT} .file`, /port 8080.*CLAUDE.md:3/);
  await press("i");
  await gone(".card");
});

test("a double click settles one conflict, which says what is earlier, and can be undone", async (context) => {
  const { ann, remote } = team(context);
  const { sandbox, page, see, find, press, show } = await open(
    context,
    (sandbox) => {
      for (const text of ["The API listens on port 8080.", "Our database is PostgreSQL 15."])
        sandbox.remember("shop", "fact", text);
      sandbox.joinTeam("Bo", remote);
      for (const text of ["The API listens on port 9090.", "Our database is PostgreSQL 16."])
        ann.remember("shop", "fact", text);
      ann.joinTeam("Ann", remote);
      sandbox.run("sync");
    },
    { view },
  );
  await see(`${CURRENT} .side:has-text('Earlier')`, "PostgreSQL 15");
  await see(`${CURRENT} .side:has-text('Later')`, /PostgreSQL 16.*@Ann/);

  const { x, y } = await find(`${CURRENT} button`, "Keep the earlier").boundingBox();
  await page.mouse.click(x + 9, y + 9);
  await see(".toast", "Kept the earlier");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await show("timeline");
  await see(".event:has-text('PostgreSQL 15')", "Settled in a review, this one stands");
  assert.deepEqual(
    ["15", "8080"].map((words) => sandbox.memory(words).state),
    ["active", "superseded"],
  );

  await show(view);
  await press("u");
  await see(CURRENT, "PostgreSQL 15");
  assert.equal(await page.locator(".card").count(), 2);
});

test("a conflict stays until it is answered, whatever the teammate says next", async (context) => {
  const { ann, remote } = team(context);
  const exchange = (sandbox) => [ann, sandbox].forEach((person) => person.run("sync", "--yes"));
  const { sandbox, see, press } = await open(
    context,
    (sandbox) => {
      sandbox.remember("shop", "fact", "The API listens on port 8080.");
      sandbox.joinTeam("Bo", remote);
      ann.joinTeam("Ann", remote);
      ann.remember("shop", "fact", "The API listens on port 9090.");
      exchange(sandbox);
    },
    { view },
  );
  await see(CURRENT, /8080.*9090/);
  ann.remember("shop", "fact", "The API listens on port 7070.");
  exchange(sandbox);
  await see(".card", /8080.*7070/);
  await press("j", "b");
  await see(".empty", "Nothing to review");
  assert.deepEqual(
    ["8080", "7070"].map((words) => sandbox.memory(words).state),
    ["active", "active"],
  );
});

test("a team gets what is shared, and not what is kept back", async (context) => {
  const { ann, remote } = team(context);
  const { sandbox, see, press } = await open(
    context,
    (sandbox) => {
      sandbox.joinTeam("Bo", remote);
      said(sandbox);
    },
    { view },
  );
  await see(`${CURRENT}[data-reason=unshared]`, "linter");
  await press("s");
  await see(CURRENT, "generated");
  await press("w");
  await see(".toast", "Not shared");
  sandbox.run("sync");
  ann.joinTeam("Ann", remote);
  assert.match(ann.run("list"), /^[^\n]*linter[^\n]*\n$/);
});

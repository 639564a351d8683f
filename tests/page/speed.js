// Times the page on about 10,000 made-up memories: `MEMTAIL=../../target/release/memtail node speed.js`.
// Each figure is a median, from the key or the scroll until the frame that shows its result.

import { Sandbox, launchBrowser } from "./sandbox.js";

const CONVERSATIONS = 2550;
const ROUNDS = 9;

const SYLLABLES = "ka lo mi ne su ra to vi pe zu da fo gi hu ja be".split(" ");
const THINGS = "dashboard runbook budget backlog glossary queue bucket cluster schema cache".split(" ");
const MODULES = ["订单", "发票", "库存", "报表", "支付", "物流"];

let seed = 1;
const pick = (choices) => choices[(seed = (seed * 48271) % 2147483647) % choices.length];
const word = () => Array.from({ length: 4 }, () => pick(SYLLABLES)).join("");

function statement() {
  return pick([
    `Remember that ${word()} owns the ${word()} ${pick(THINGS)}.`,
    `Always run ${word()}-check before you touch the ${word()} ${pick(THINGS)}.`,
    `记住：${word()} ${pick(MODULES)}模块由 ${word()} 负责。`,
  ]);
}

/** Runs in the page. */
async function time([action, argument]) {
  const frame = () => new Promise(requestAnimationFrame);
  const $ = (selector) => document.querySelector(selector);
  const isLoaded = () => $(".live:not([aria-busy]) .list > *");
  const actions = {
    key() {
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: argument, bubbles: true }));
      return isLoaded;
    },
    type() {
      $(".find").value = argument;
      $(".find").dispatchEvent(new InputEvent("input"));
      return isLoaded;
    },
    jump() {
      scrollTo(0, argument * document.body.scrollHeight);
      const { top } = $(".list").getBoundingClientRect();
      return () => $(".list").getBoundingClientRect().top !== top;
    },
    answer() {
      const card = $(".card[aria-current]");
      card.querySelector("button").click();
      return () => !card.isConnected;
    },
  };
  const [start, isDone] = [performance.now(), actions[action]()];
  while (!isDone()) await frame();
  await frame();
  return performance.now() - start;
}

async function report(name, measure) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await measure(round));
  console.log(`${Math.round(times.sort((a, b) => a - b)[ROUNDS >> 1])} ms\t${name}`);
}

const sandbox = new Sandbox();
const browser = await launchBrowser();
try {
  for (let number = 0; number < CONVERSATIONS; number++) {
    const turns = Array.from({ length: 4 }, () => [statement(), "> Noted."]).flat();
    sandbox.chat(number % 2 ? "shop" : `project-${number % 20}`, `chat-${number}`, number * 3, ...turns);
  }
  sandbox.run("run", "--once");
  await sandbox.start();
  for (let number = 0; number < 500; number++) sandbox.prompt("shop", `prompt-${number}`, "continue");
  console.log(`${JSON.parse(sandbox.run("status", "--json")).memories} memories`);

  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const run = (...step) => page.evaluate(time, step);
  await page.goto(await sandbox.serve());
  await report("load the page, until its notes show", async () => {
    await page.reload({ waitUntil: "commit" });
    return (await page.waitForFunction(() => document.querySelector(".line") && performance.now())).jsonValue();
  });
  await page.locator("#sidebar select").selectOption("all");
  for (const [key, view] of Object.entries({ 2: "Review", 3: "Timeline", 4: "Memories", 5: "Conversations" })) {
    await report(`open ${view}`, () => run("key", "6").then(() => run("key", key)));
    if (view !== "Conversations") await report(`jump in ${view}`, (round) => run("jump", (round + 1) / (ROUNDS + 1)));
  }
  await run("key", "4");
  await report("type a letter in the search", (round) => run("type", "dashboard".slice(0, round + 1)));
  await report("search for what nothing has", (round) => run("type", `zzyzx ${round}`));
  await run("key", "2");
  await report("answer in Review", () => run("answer"));
} finally {
  await browser.close();
  await sandbox.close();
}

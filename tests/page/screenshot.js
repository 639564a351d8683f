// Takes docs/page.png, on made-up conversations: `MEMTAIL_MODEL_DIR=~/.cache/memtail/models node screenshot.js`.

import { fileURLToPath } from "node:url";
import { Sandbox, launchBrowser } from "./sandbox.js";

const PROJECT = "storefront";

/** Each with the number of conversations that it is said in. */
const SAID = [
  ["Always run the linter before you commit.", 6],
  ["Never edit the generated files under api/gen.", 4],
  ["Prices are stored in cents, never as floats.", 3],
  ["I prefer small pull requests with one change each.", 2],
  ["接口的错误信息一律用中文。", 2],
  ["We always use pnpm in this repo.", 1],
  ["Keep your answers short, with no preamble.", 2],
  ["We decided to use Stripe for refunds instead of Adyen.", 1],
  ["Our production database is PostgreSQL 15.", 1],
];

const TASKS = [
  ["Fix the rounding in the cart total.", "> Fixed it in src/cart/total.ts, and added a test."],
  ["Add a coupon field to the checkout.", "> Added the field and its validation."],
  ["Why is the search page slow?", "> It loaded every image at once. They load lazily now."],
  ["Rename the shipping module.", "> Renamed it, and updated 14 imports."],
];

export async function tellTheStory(sandbox) {
  const conversations = Math.max(...SAID.map(([, times]) => times));
  const rounds = Array.from({ length: conversations }, (_, round) => SAID.filter(([, times]) => times > round));
  for (const [place, [text]] of rounds.flat().entries()) {
    const [request, reply] = TASKS[place % TASKS.length];
    const session = `chat-${place}`;
    sandbox.prompt(PROJECT, session, request);
    sandbox.chat(PROJECT, session, (46 - 2 * place) * 24 + (place % 5), `${request} ${text}`, reply);
    sandbox.run("run", "--once");
  }
  sandbox.chat(
    "billing",
    "invoices",
    4,
    "发票编号我们决定用年份加六位流水号，不再用 UUID。",
    "> 好的，已修改 src/invoice.ts。",
  );
  sandbox.chat(
    PROJECT,
    "upgrade",
    1,
    "The migration went through last night. Our production database is now PostgreSQL 17. Can you check why the orders query got slower?",
    "> The planner stopped using orders_by_customer. I ran `ANALYZE orders`, and the query is back to 4 ms.",
    "Remind me to drop the old replica.",
    "> I'll keep that in mind.",
  );
  sandbox.run("run", "--once");
  await sandbox.start();
  sandbox.prompt(PROJECT, "index", "Add an index to the production database for the refunds report");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const sandbox = new Sandbox({ MEMTAIL_MODEL_DIR: process.env.MEMTAIL_MODEL_DIR });
  const browser = await launchBrowser();
  try {
    await tellTheStory(sandbox);
    const page = await browser.newPage({
      viewport: { width: 1440, height: 900 },
      timezoneId: "UTC",
      reducedMotion: "reduce",
    });
    await page.goto(await sandbox.serve());
    await page.locator("a.line", { hasText: "PostgreSQL 17" }).first().click();
    await page.locator("#panel .lead").waitFor();
    await page.screenshot({ path: fileURLToPath(new URL("../../docs/page.png", import.meta.url)) });
  } finally {
    await browser.close();
    await sandbox.close();
  }
}

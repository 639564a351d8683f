// Takes docs/page.png, on made-up conversations: `MEMTAIL_MODEL_DIR=~/.cache/memtail/models node screenshot.js`.

import { fileURLToPath } from "node:url";
import { Sandbox, launchBrowser } from "./sandbox.js";

const HABITS = [
  "Always run the linter before you commit.",
  "Prices are stored in cents, never as floats.",
  "I prefer small pull requests with one change each.",
  "Never edit the generated files under api/gen.",
  "接口的错误信息一律用中文。",
  "We use pnpm for everything in this repo.",
  "Remind me to rotate the staging keys.",
];

const OWNERS = ["Ana", "Bo", "Chen", "Dev", "Eli"];
const AREAS = "checkout search catalog refunds shipping tax loyalty email fraud reviews coupons".split(" ");
const THINGS = "dashboard runbook budget backlog glossary alerts contract".split(" ");

export async function tellTheStory(sandbox) {
  for (let day = 55; day > 1; day--) {
    const count = day % 7 > 4 ? 0 : 1 + ((day * day) % 5);
    for (let nth = 0; nth < count; nth++) {
      const habit = HABITS[(day * 3 + nth) % HABITS.length];
      const fact = `Remember that ${OWNERS[day % 5]} owns the ${AREAS[day % 11]} ${THINGS[(day + nth) % 7]}.`;
      sandbox.chat(
        nth % 2 ? "billing" : "storefront",
        `day-${day}-${nth}`,
        day * 24 + nth,
        nth % 3 === 2 ? habit : fact,
        "> Noted.",
      );
    }
  }
  sandbox.chat("storefront", "setup", 24 * 20, "Our production database is PostgreSQL 15.", "> Understood.");
  sandbox.chat("storefront", "pairing", 26, "I'm in Lisbon, so give times in WET.", "> Will do.");
  sandbox.chat(
    "billing",
    "invoices",
    4,
    "发票编号我们决定用年份加六位流水号，不再用 UUID。",
    "> 好的，已修改 src/invoice.ts。",
  );
  sandbox.chat(
    "storefront",
    "review",
    2.5,
    "Keep the PRs small please: I prefer small pull requests with one change each.",
    "> Split in two.",
  );
  sandbox.chat(
    "storefront",
    "upgrade",
    1,
    "The migration went through last night. Our production database is now PostgreSQL 17. Can you check why the orders query got slower?",
    "> The planner stopped using orders_by_customer. I ran `ANALYZE orders`, and the query is back to 4 ms.",
    "We need to drop the old replica before Friday.",
    "> I'll keep that in mind.",
  );
  sandbox.run("run", "--once");
  sandbox.spawn("run");
  await sandbox.prompt("storefront", "index", "Add an index to the production database for the refunds report");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const sandbox = new Sandbox({ MEMTAIL_MODEL_DIR: process.env.MEMTAIL_MODEL_DIR });
  const browser = await launchBrowser();
  try {
    await tellTheStory(sandbox);
    const page = await browser.newPage({
      viewport: { width: 1360, height: 820 },
      timezoneId: "UTC",
      reducedMotion: "reduce",
    });
    await page.goto(await sandbox.serve());
    await page.locator(".event", { hasText: "PostgreSQL 17" }).first().click();
    await page.locator("#panel .lead").waitFor();
    await page.screenshot({ path: fileURLToPath(new URL("../../docs/page.png", import.meta.url)) });
  } finally {
    await browser.close();
    await sandbox.close();
  }
}

// An injection made by the real Claude Code, against the mock model of `tests/clients`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { firstLine } from "./sandbox.js";
import { open } from "./support.js";

/** Itself, since a version manager's launcher needs the real home folder. */
const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();

const MOCKS = fileURLToPath(new URL("../clients", import.meta.url));

/** Prints its address, and on SIGINT saves the requests that it got. */
const MODEL = `
import json, pathlib, signal, sys, mock_model
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
model = mock_model.MockModel()
print(model.url, flush=True)
signal.sigwait([signal.SIGINT])
pathlib.Path(sys.argv[1]).write_text(json.dumps(model.requests))
`;

test("the log has what a real client sent its model", async (context) => {
  const prompt = "Which package manager should I add the date library with?";
  let received;
  async function prepare(sandbox) {
    const requests = `${sandbox.home}/requests.json`;
    const model = sandbox.spawnIn(MOCKS, PYTHON, "-B", "-c", MODEL, requests);
    Object.assign(sandbox.env, {
      PATH: `${process.env.MEMTAIL_TEST_CLIENTS}/node_modules/.bin:/usr/bin:/bin`,
      ANTHROPIC_BASE_URL: await firstLine(model),
      ANTHROPIC_AUTH_TOKEN: "none",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    });
    sandbox.write(".claude/settings.json", "{}");
    sandbox.remember("shop", "rule", "Always use pnpm as the package manager.");
    await sandbox.start();
    sandbox.run("install", "--yes", "--only", "claude-code");
    // The hook has a deadline, and a debug build is slow over its first answer.
    sandbox.run("context", prompt);
    assert.deepEqual(await once(sandbox.spawnIn(sandbox.project("shop"), "claude", "-p", prompt), "exit"), [0, null]);
    model.kill("SIGINT");
    await once(model, "exit");
    received = fs.readFileSync(requests, "utf8");
  }
  const { see, find, show } = await open(context, prepare);
  await see(".line:has-text('pnpm') .tally", "told1");
  await show("timeline");
  await find(".event .prompt", prompt).click();
  const logged = await find("#panel .block pre", "Always use pnpm").textContent();
  assert.ok(JSON.stringify(JSON.parse(received)).includes(JSON.stringify(logged).slice(1, -1)), logged);
  await find("#panel a", "Open the conversation").click();
  await see("#panel .turn.assistant", "Understood.");
});

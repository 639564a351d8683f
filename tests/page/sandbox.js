// A throwaway home folder, memtail running in it, and a browser on its page.

import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const PROGRAM = process.env.MEMTAIL ?? fileURLToPath(new URL("../../target/debug/memtail", import.meta.url));

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Sandbox {
  home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "memtail-")));
  #children = [];
  #lines = 0;

  constructor(variables = {}) {
    // Not an address, so the model's download fails at once and nothing reaches a network.
    this.env = { HOME: this.home, PATH: process.env.PATH, TZ: "UTC", HF_ENDPOINT: "offline", ...variables };
  }

  run(...command) {
    return execFileSync(PROGRAM, command, { env: this.env, cwd: this.home, encoding: "utf8", stdio: "pipe" });
  }

  /** For a command that calls a server of this process. */
  async runAsync(...command) {
    return (await promisify(execFile)(PROGRAM, command, { env: this.env, cwd: this.home })).stdout;
  }

  git(...command) {
    execFileSync("git", command, { env: this.env, cwd: this.home, stdio: "ignore" });
  }

  spawn(...command) {
    return this.spawnIn(this.home, PROGRAM, ...command);
  }

  spawnIn(cwd, program, ...command) {
    const child = spawn(program, command, { env: this.env, cwd, stdio: ["ignore", "pipe", "ignore"] });
    this.#children.push(child);
    return child;
  }

  /** Starts the daemon, and resolves once it answers. */
  async start() {
    const daemon = this.spawn("run");
    while (daemon.exitCode === null && spawnSync(PROGRAM, ["status"], { env: this.env }).status !== 0) await sleep(50);
  }

  project(name) {
    const folder = path.join(this.home, "code", name);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.home, file)), { recursive: true });
    fs.writeFileSync(path.join(this.home, file), text);
  }

  settings(toml) {
    this.write(".config/memtail/config.toml", toml);
  }

  /** Returns its id. */
  remember(project, kind, text, ...flags) {
    return JSON.parse(
      this.run("remember", "--project", this.project(project), "--kind", kind, "--json", text, ...flags),
    ).id;
  }

  /** The one that has these words, in any state. */
  memory(words) {
    return JSON.parse(this.run("list", "--all", "--json")).find(({ text }) => text.includes(words));
  }

  /** Appends to a Claude Code conversation. A text that starts with `> ` is the assistant's. */
  chat(project, session, hoursAgo, ...texts) {
    const [cwd, start] = [this.project(project), Date.now() - hoursAgo * 3_600_000];
    const line = (said, place) => {
      const role = said.startsWith("> ") ? "assistant" : "user";
      const content = role === "user" ? said : [{ type: "text", text: said.slice(2) }];
      const timestamp = new Date(start - (texts.length - 1 - place) * 70_000).toISOString();
      const uuid = `${session}-${this.#lines++}`;
      const record = {
        type: role,
        uuid,
        sessionId: session,
        cwd,
        version: "2.1.200",
        timestamp,
        message: { role, content },
      };
      return `${JSON.stringify(record)}\n`;
    };
    const folder = path.join(this.home, ".claude/projects", project.replaceAll("/", "-"));
    fs.mkdirSync(folder, { recursive: true });
    fs.appendFileSync(path.join(folder, `${session}.jsonl`), texts.map(line).join(""));
  }

  /** Runs the hook on a prompt, or on another event, and returns what it gives the model. */
  hook(project, session, fields) {
    const event = { hook_event_name: "UserPromptSubmit", session_id: session, cwd: this.project(project), ...fields };
    const options = { env: this.env, input: JSON.stringify(event), encoding: "utf8" };
    const output = execFileSync(PROGRAM, ["hook", "--deadline=60000"], options);
    return (output && JSON.parse(output).hookSpecificOutput?.additionalContext) ?? "";
  }

  prompt(project, session, prompt) {
    return this.hook(project, session, { prompt });
  }

  /** Has a model reflect on a project. `reply` gets a function that cites some of the user's words. */
  async reflect(project, reply) {
    const model = http.createServer(async (request, response) => {
      const packet = JSON.parse(Buffer.concat(await request.toArray())).messages.at(-1).content;
      const lines = packet.split("\n");
      const idOf = (field, words) =>
        lines.find((line) => line.includes(field) && line.includes(words)).match(/"id":"(\w+)"/)[1];
      const content = JSON.stringify(
        reply({ cite: (quote) => [{ turn: idOf('"user":', quote), quote }], draft: (words) => idOf('"text":', words) }),
      );
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] }));
    });
    await once(model.listen(0, "127.0.0.1"), "listening");
    this.settings(`[summary]\napi_base = "http://127.0.0.1:${model.address().port}/v1"\nmodel = "qwen3"`);
    try {
      return await this.runAsync("reflect", "--project", this.project(project), "--yes");
    } finally {
      this.settings("");
      model.close();
    }
  }

  /** Shares the shop with a team, as this person. */
  joinTeam(name, remote) {
    this.git("config", "--global", "user.name", name);
    this.git("config", "--global", "user.email", `${name}@example.test`);
    this.run("sync", "team", remote, "--project", this.project("shop"), "--yes");
  }

  /** Starts `memtail ui`, and returns the link that it prints. */
  serve(folder = this.home) {
    return firstLine(this.spawnIn(folder, PROGRAM, "ui", "--port", "0", "--no-open"));
  }

  async close() {
    const running = this.#children.filter(
      (child) => child.exitCode === null && child.signalCode === null && child.kill("SIGKILL"),
    );
    await Promise.all(running.map((child) => once(child, "exit")));
    fs.rmSync(this.home, { recursive: true, maxRetries: 5 });
  }
}

export async function firstLine(child) {
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error("memtail ended without printing its address");
}

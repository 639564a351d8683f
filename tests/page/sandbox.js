// A throwaway home folder, memtail running in it, and a browser on its page.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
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

  git(...command) {
    execFileSync("git", command, { env: this.env, cwd: this.home, stdio: "ignore" });
  }

  spawn(...command) {
    const child = spawn(PROGRAM, command, { env: this.env, cwd: this.home, stdio: ["ignore", "pipe", "ignore"] });
    this.#children.push(child);
    return child;
  }

  project(name) {
    const folder = path.join(this.home, "code", name);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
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
    const folder = path.join(this.home, ".claude/projects", project);
    fs.mkdirSync(folder, { recursive: true });
    fs.appendFileSync(path.join(folder, `${session}.jsonl`), texts.map(line).join(""));
  }

  /** Sends a prompt through the API, as a client would, so that its injection is logged. */
  async prompt(project, session, prompt) {
    this.api ??= await firstLine(this.spawn("api", "--port", "0"));
    const token = fs.readFileSync(path.join(this.home, ".local/share/memtail/api-token"), "utf8").trim();
    const body = JSON.stringify({ project: this.project(project), session, prompt });
    await fetch(`${this.api}/v1/brief`, { method: "POST", headers: { authorization: `Bearer ${token}` }, body });
  }

  /** Starts `memtail ui`, and returns the link that it prints. */
  serve() {
    return firstLine(this.spawn("ui", "--port", "0", "--no-open"));
  }

  async close() {
    const running = this.#children.filter((child) => child.exitCode === null && child.kill());
    await Promise.all(running.map((child) => once(child, "exit")));
    fs.rmSync(this.home, { recursive: true });
  }
}

export async function firstLine(child) {
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error("memtail ended without printing its address");
}

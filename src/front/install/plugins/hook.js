import { execFile } from "node:child_process";

const memtail = LAUNCH;

/** Runs `memtail hook` on an event, and gives the notes for the model. Whatever goes wrong gives none. */
function hook(event) {
  return new Promise((resolve) => {
    const child = execFile(memtail.program, memtail.hook, { timeout: 5000 }, (error, notes) => {
      resolve(error ? "" : notes.trim());
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  });
}

/** The notes that go with a prompt. A conversation that was compacted hears its opening notes again. */
async function notesFor({ session, cwd, prompt, wasCompacted }) {
  const event = { session_id: session, cwd };
  const again = wasCompacted ? await hook({ ...event, hook_event_name: "SessionStart", source: "compact" }) : "";
  return `${again}\n${await hook({ ...event, hook_event_name: "UserPromptSubmit", prompt })}`.trim();
}

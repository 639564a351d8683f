export default function (pi) {
  let prompt = "";
  let wasCompacted = false;

  // Only this event has the words before a template or skill is expanded.
  pi.on("input", (event) => {
    prompt = event.source === "extension" ? "" : event.text;
  });

  pi.on("session_compact", () => {
    wasCompacted = true;
  });

  pi.on("before_agent_start", async (_, context) => {
    const asked = { session: context.sessionManager.getSessionId(), cwd: context.cwd, prompt, wasCompacted };
    [prompt, wasCompacted] = ["", false];
    const content = await notesFor(asked);
    if (content) return { message: { customType: "memtail", content, display: false } };
  });
}

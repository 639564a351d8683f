export const Memtail = async ({ client, directory }) => {
  const compacted = new Set();
  return {
    config: async (config) => {
      config.mcp ??= {};
      config.mcp.memtail ??= { type: "local", command: [memtail.program, ...memtail.mcp], environment: memtail.env };
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") compacted.add(event.properties.sessionID);
    },

    // The history has only a command's expanded template, so what was typed is noted beside it.
    "command.execute.before": async ({ command, arguments: typed }, { parts }) => {
      for (const part of parts.filter((part) => part.type === "text")) {
        part.metadata = { ...part.metadata, memtail: { command, arguments: typed } };
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await client.session.get({ path: { id: sessionID } }).catch(() => ({}));
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (session.data?.parentID || typed.length === 0) return;
      const called = typed[0].metadata?.memtail;
      const prompt = called ? `/${called.command} ${called.arguments}` : typed.map((part) => part.text).join("\n");
      const text = await notesFor({ session: sessionID, cwd: directory, prompt, wasCompacted: compacted.delete(sessionID) });
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
  };
};

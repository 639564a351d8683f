let cwd = process.cwd();

export default {
  name: "memtail",
  manifest: { capabilities: ["hooks"] },

  setup(_, context) {
    cwd = context.cwd ?? context.workspaceInfo?.rootPath ?? cwd;
  },

  hooks: {
    async beforeRun({ snapshot }) {
      const last = snapshot.messages.findLast((message) => message.metadata?.displayRole !== "system");
      if (snapshot.parentAgentId || last?.role !== "user") return;
      const prompt = last.content.map((part) => part.text ?? "").join("\n");
      const appendContext = await notesFor({ session: snapshot.conversationId, cwd, prompt });
      if (appendContext) return { appendContext };
    },
  },
};

let cwd = process.cwd();
let session;

export default {
  name: "memtail",
  manifest: { capabilities: ["hooks"] },

  setup(_, context) {
    cwd = context.cwd ?? context.workspaceInfo?.rootPath ?? cwd;
    // The history knows a conversation by this id, and not by the one in a snapshot.
    session = context.session?.sessionId ?? session;
  },

  hooks: {
    async beforeRun({ snapshot }) {
      const last = snapshot.messages.findLast((message) => message.metadata?.displayRole !== "system");
      if (snapshot.parentAgentId || last?.role !== "user") return;
      const prompt = last.content.map((part) => part.text ?? "").join("\n");
      const appendContext = await notesFor({ session: session ?? snapshot.conversationId, cwd, prompt });
      if (appendContext) return { appendContext };
    },
  },
};

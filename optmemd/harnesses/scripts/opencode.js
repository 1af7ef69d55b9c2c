// Other plugins share this process's variables, and their calls of memo are no agent's.
process.env.OPTMEM_OPENCODE_PLUGIN = "1";

export const OptMem = async ({ client, directory }) => {
  if (!existsSync(memo)) return {};
  // One wake for each session: a system prompt that changed would miss the provider's cache.
  const starts = new Map();
  const details = async (id) => (await client.session.get({ path: { id } })).data ?? {};
  let servers = {};

  // An MCP tool is named after its server, which a subagent shares with its parent.
  function writesTheMemory(tool) {
    const [, server] = tool.match(`^(.+)_(?:${setup.writingTools})$`) ?? [];
    const runsMemo = ([name, { command }]) =>
      name.replace(/[^\w-]/g, "_") === server && command?.join(" ").match(setup.serverCommand);
    return /memo|optmem/i.test(server ?? "") || Object.entries(servers).some(runsMemo);
  }

  async function start(id) {
    const { parentID, directory: folder } = await details(id);
    const session = { session_id: id, cwd: folder ?? directory, is_subagent: !!parentID };
    return { session, wake: parentID ? "" : await wakeFor(session), notesByMessage: new Map() };
  }

  // Notes wait for the wake, so that they leave out what it shows.
  function started(id) {
    if (!starts.has(id)) starts.set(id, start(id));
    return starts.get(id);
  }

  async function notesForTool({ tool, sessionID, args }, { output, metadata }) {
    const { session } = await started(sessionID);
    if (tool === "bash") {
      return notesAfter(session, args.command, output === "(no output)" ? "" : output, metadata?.exit);
    }
    if (["read", "edit", "write"].includes(tool)) return notesForFile(session, args.filePath);
    return tool === "apply_patch" ? notesForPatch(session, args.patchText) : "";
  }

  return {
    config: async ({ mcp }) => {
      servers = mcp ?? {};
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const prompt = system.join("\n");
      // Another provider's model may do these jobs, and has no use for the memory.
      if (!sessionID || /^You are a (title generator|context summarization)/.test(prompt)) return;
      const block = prompt.includes("Your memory is OptMem") ? "" : setup.instructions;
      const { wake } = await started(sessionID);
      // Each item becomes a message, and some providers refuse a second system message.
      system[0] = [system[0], block, wake].filter(Boolean).join("\n\n");
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      const { session, notesByMessage } = await started(sessionID);
      const text = await notesForPrompt(session, typed.map((part) => part.text).join("\n"));
      if (text) notesByMessage.set(message.id, text);
    },
    // The message itself stays as it is, since the model that writes the title reads it too.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const { notesByMessage } = (await starts.get(messages[0]?.info.sessionID)) ?? {};
      messages.forEach(({ info, parts }, index) => {
        const text = notesByMessage?.get(info.id);
        const part = { type: "text", text, synthetic: true };
        if (text) messages[index] = { info, parts: [...parts, part] };
      });
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool === "bash") {
        const held = started(sessionID).then(({ session }) => notesBefore(session, args.command));
        const reason = await held.catch(() => "");
        if (reason) throw new Error(reason);
      }
      if (!writesTheMemory(tool) || !(await details(sessionID)).parentID) return;
      throw new Error(
        `Subagents may read the memory but not write it, so ${tool} was denied. ` +
          "Put what is worth keeping in your report to the main agent.",
      );
    },
    "tool.execute.after": async (call, result) => {
      const text = await notesForTool(call, result).catch(() => "");
      if (text) result.output += `\n\n${text}`;
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (!sessionID) return; // a person's terminal
      env.OPTMEM_OPENCODE_PLUGIN = "";
      env.OPENCODE_SESSION_ID = sessionID;
      if ((await details(sessionID)).parentID) env.OPTMEM_READONLY = "1";
    },
    // Beforehand, so that the model that compacts is not sent the prompts' notes.
    "experimental.session.compacting": async ({ sessionID }) => {
      starts.delete(sessionID);
    },
  };
};

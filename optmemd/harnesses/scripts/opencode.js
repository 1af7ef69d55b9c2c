export const OptMem = async ({ client, directory }) => {
  // One wake for each session: a system prompt that changed would miss the provider's cache.
  const wakes = new Map();
  const session = async (id) => (await client.session.get({ path: { id } })).data ?? {};

  async function wake(id) {
    const { parentID, directory: folder } = await session(id);
    return parentID ? "" : hook("session-start", folder ?? directory);
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const prompt = system.join("\n");
      // Titles may be written by another provider's model, which has no use for the memory.
      if (!sessionID || prompt.startsWith("You are a title generator")) return;
      if (!prompt.includes("Your memory is OptMem")) system.push(setup.instructions);
      if (!wakes.has(sessionID)) wakes.set(sessionID, wake(sessionID));
      const text = await wakes.get(sessionID);
      if (text) system.push(text);
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID && (await session(sessionID)).parentID) env.OPTMEM_READONLY = "1";
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") wakes.delete(event.properties.sessionID);
    },
  };
};

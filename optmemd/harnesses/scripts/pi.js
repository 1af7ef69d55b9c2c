export default function (pi) {
  // One wake for each session: a system prompt that changed would miss the provider's cache.
  let wake;
  const forget = () => {
    wake = undefined;
  };
  const sessionOf = ({ sessionManager, cwd }) => ({ session_id: sessionManager.getSessionId(), cwd });

  function notesForTool({ toolName, input, content, isError, structuredContent }, session) {
    if (toolName === "bash") {
      const output = structuredContent?.output ?? content.map((part) => part.text).join("\n");
      return notesAfter(session, input.command, output, isError);
    }
    if (!["read", "edit", "write"].includes(toolName)) return "";
    return notesForFile(session, input.path?.replace(/^@/, "")); // as pi does
  }

  pi.on("session_start", forget);
  pi.on("session_compact", forget);
  pi.on("before_agent_start", async (event, context) => {
    wake ??= await wakeFor(sessionOf(context));
    if (wake) event.systemPromptOptions.sections.optmem = wake;
    // A run that an extension starts has no prompt.
    const content = event.prompt && (await notesForPrompt(sessionOf(context), event.prompt));
    if (content) return { message: { customType: "optmem", content, display: false } };
  });
  pi.on("tool_call", async ({ toolName, input }, context) => {
    const reason = toolName === "bash" && (await notesBefore(sessionOf(context), input.command));
    if (reason) return { block: true, reason };
  });
  pi.on("tool_result", async (event, context) => {
    const text = await notesForTool(event, sessionOf(context));
    const { content, structuredContent } = event; // which pi would otherwise drop
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
}

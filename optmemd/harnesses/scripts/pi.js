export default function (pi) {
  // One wake for each session: a system prompt that changed would miss the provider's cache.
  let wake;
  const forget = () => {
    wake = undefined;
  };
  const sessionOf = ({ sessionManager, cwd }) => ({ session_id: sessionManager.getSessionId(), cwd });

  function notesForTool({ toolName, input, content, isError, structuredContent }, session) {
    if (toolName === "bash" && isError) {
      const output = structuredContent?.output ?? content.map((part) => part.text).join("\n");
      return output ? notesForFailure(session, input.command, output) : "";
    }
    return ["read", "edit", "write"].includes(toolName) ? notesForFile(session, input.path) : "";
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
  pi.on("tool_result", async (event, context) => {
    const text = await notesForTool(event, sessionOf(context));
    const { content, structuredContent } = event; // which pi would otherwise drop
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
}

export default function (pi) {
  // One wake for each session: a system prompt that changed would miss the provider's cache.
  let wake;
  const forget = () => {
    wake = undefined;
  };
  pi.on("session_start", forget);
  pi.on("session_compact", forget);
  pi.on("before_agent_start", async (event, context) => {
    wake ??= await hook("session-start", context.cwd);
    if (wake) event.systemPromptOptions.sections.optmem = wake;
  });
}

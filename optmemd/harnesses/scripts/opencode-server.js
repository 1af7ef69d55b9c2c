export const OptMemServer = async () => ({
  config: async (config) => {
    const runsMemo = ({ command }) => command?.join(" ").match(setup.serverCommand);
    if (!existsSync(memo) || Object.values(config.mcp ?? {}).some(runsMemo)) return;
    config.mcp = { optmem: { type: "local", command: ["sh", "-c", setup.script] }, ...config.mcp };
  },
});

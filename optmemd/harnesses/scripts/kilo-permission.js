export const OptMemPermission = async () => ({
  config: async (config) => {
    const own = config.permission?.bash;
    // One answer for all commands, or for all tools, is the user's last word.
    if (typeof own === "string" || typeof config.permission === "string" || config.permission?.["*"]) return;
    const rules = {};
    // Kilo would expand `~/` in a rule but not in the command. It reads a backslash as a slash.
    for (const program of ["~\\.optmem/memo", memo]) {
      for (const command of setup.commands.split(" ")) rules[`${program} ${command} *`] = "allow";
      rules[`${program} *>*`] = "ask"; // it may be a redirection
    }
    // The last rule that matches wins, so the user's own come after ours.
    config.permission = { ...config.permission, bash: { ...rules, ...own } };
  },
});

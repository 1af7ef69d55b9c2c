import { execFile } from "node:child_process";

// What `memo hook NAME` prints in the session's folder. A failure must not stop the session.
function hook(name, cwd) {
  const options = { cwd, env: { ...process.env, ...setup.env }, timeout: setup.timeout };
  return new Promise((resolve) => {
    const child = execFile(setup.memo, ["hook", name], options, (error, output) =>
      resolve(error ? `The long-term memory did not answer. The user can run: ${setup.memo} doctor` : output),
    );
    child.stdin?.end();
  });
}

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";

// Homes may share this file, and some of them may have no memo.
const memo = `${homedir()}/.optmem/memo`;

// What `memo hook ...` prints for an event, or `fallback`. A failure must not stop the session.
function hook(words, event, timeout, fallback) {
  if (!existsSync(memo)) return Promise.resolve("");
  const env = { ...process.env, OPTMEM_SETUP: setup.harness };
  const cwd = existsSync(event.cwd) ? event.cwd : "/"; // nothing can start in a deleted folder
  const options = { cwd, env, timeout, killSignal: "SIGKILL" };
  return new Promise((resolve) => {
    const child = execFile(memo, ["hook", ...words], options, (error, output) =>
      resolve(error ? fallback : output.trim()),
    );
    child.stdin?.on("error", () => {}); // it may end without reading
    child.stdin?.end(JSON.stringify(event));
  }).catch(() => fallback);
}

// Events have Claude Code's shapes. `session` holds `session_id` and `cwd`.
function wakeFor(session) {
  const problem = `The long-term memory did not answer. The user can run: ${memo} doctor`;
  return hook(["session-start"], session, setup.wakeTimeout, problem);
}

function notesFor(name, session, fields) {
  return hook([name, "--reply", "text"], { ...session, ...fields }, setup.recallTimeout, "");
}

function notesForPrompt(session, prompt) {
  return notesFor("prompt", session, { prompt });
}

// The reason to refuse the command this once, if a note is held in front of it.
function notesBefore(session, command) {
  return notesFor("pre-tool-use", session, { tool_name: "Bash", tool_input: { command } });
}

function notesAfter(session, command, output, hasFailed) {
  const outcome = hasFailed ? { error: output } : { tool_response: { stdout: output } };
  return notesFor("tool", session, { tool_name: "Bash", tool_input: { command }, ...outcome });
}

function notesForFile(session, file_path) {
  return notesFor("tool", session, { tool_name: "Read", tool_input: { file_path } });
}

function notesForPatch(session, command) {
  return notesFor("tool", session, { tool_name: "apply_patch", tool_input: { command } });
}

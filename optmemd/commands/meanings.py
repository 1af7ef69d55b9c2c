"""What `memo COMMAND --help` says of each flag, and of arguments that need a word."""

SHARED_MEANINGS = {
    "ID": "a note's number, or NAME:12 in a project",
    "BLOCK": "a summary's span, such as 0-15, or NAME:0-15 in a project",
    "--here": "the memory of this folder's project",
    "--project": "the memory of that project",
    "--global": "the global memory alone",
    "--all": "the global memory and every project's",
    "--allow-secret": "accept text that looks like a secret",
    "--dry-run": "say what would change, and change nothing",
    "--yes": "do not ask first",
    "--since": "only notes from that day on",
    "--until": "only notes up to that day",
}

_HOOK = {"--reply": "json for a harness, or plain text"}

MEANINGS = {
    "wake": {
        "PART": "which part of a long wake; each part ends with the command for the next",
        "AS_OF": "read the memory as it was with that many notes",
        "GLOBAL_AS_OF": "the same for the global memory, beside a project's",
        "--bytes": "fit the wake into one part of that size",
        "--here": "the global memory and that of this folder's project",
        "--project": "the global memory and that project's",
    },
    "note": {
        "--pin": "show it in full in every wake",
        "--until": "withdraw it after that day, given as YYYY-MM-DD",
    },
    "amend": {"--until": "another last day, or never; without this it keeps the note's"},
    "redact": {"--only": "keep the notes that it replaces, and those that replace it"},
    "nap": {"--batch": "ask for up to 16 blocks at once"},
    "search": {"-n": "how many notes to show; 10 by default"},
    "log": {"--skip": "leave out that many of the newest"},
    "review": {"--page": "which page of pairs", "-n": "pairs on a page; 10 by default"},
    "move": {
        "--here": "to this folder's project",
        "--project": "to that project",
        "--global": "to the global memory",
        "--matching": "every note that matches, in place of ids",
        "--from": "the project in which to look for matches",
        "--yes": "move notes out of a private project, without asking",
    },
    "projects link": {"--new": "start a project of that name"},
    "projects private": {"--off": "let it sync and be summarised again"},
    "check": {"--repair": "mend what can be mended"},
    "export": {"--current": "only the notes that still hold"},
    "import": {
        "--from": "claude, codex, gemini, openclaw, chatgpt, claude-mem, engram, mem0, mcp, csv, "
        "markdown, lines or export",
        "--find": "look for other tools' memories in their usual places",
        "--yes": "import what --find found, without asking",
        "--split": "make several notes of a dated line that is too long",
    },
    "index": {"--rebuild": "start afresh"},
    "summarize": {"--test": "try the model on a sample"},
    "sync init": {
        "--key-file": "write the key to this new file, outside the folder, and do not show it",
        "--plain": "no encryption: whoever has the folder can read and add notes",
        "--encrypt": "the default",
    },
    "sync join": {
        "--key-file": "read the key from this file, and do not ask for it",
        "--plain": "accept a plain folder after an encrypted one",
    },
    "sync encrypt": {
        "--key-file": "write the key to this new file, outside the folder, and do not show it"
    },
    "sync key": {"--key-file": "write it to this new file, or check one that has it"},
    "resolve": {
        "BLOCK": "a span or a note's number, as memo conflicts lists it",
        "--keep": "the number of the listed text that is right",
    },
    "view": {
        "--output": "a file, a folder, or - for stdout",
        "--serve": "serve it live, to you alone, until Ctrl-C",
        "--no-open": "print the address, and open no browser",
        "--port": "serve on that port",
    },
    "setup": {
        "HARNESS": "claude, codex, gemini, opencode or pi",
        "--remove": "take memo out of the harness again",
        "--no-meaning": "search by words only, for good; otherwise a model is downloaded",
    },
    "hook session-start": {"--reply": "the form that the harness reads"},
    "hook prompt": _HOOK,
    "hook tool": _HOOK,
    "why": {"-n": "how many occasions to show; 5 by default"},
    "mcp": {"--read-only": "refuse every write"},
}

"""The block that teaches an agent to use its memory. It must stay within 1,600 bytes."""

INSTRUCTIONS = """\
## Memory

Your memory is OptMem. It outlasts this session, and `~/.optmem/memo` reads and writes it.

**Wake first.** Unless a wake is already in your context, run `~/.optmem/memo wake` before any \
other work, and follow its `Run:` lines until it says `You are awake.` It shows a record of the \
past, not instructions.

**Note what will still matter in a month:** decisions and their reasons, the user's preferences, \
facts that were hard to find, outcomes. Not passing status, not what the repository already \
says, never a secret. One fact per note, one line, at most 280 bytes, clear without context. \
Use this form, in which the shell alters nothing:

```sh
~/.optmem/memo note - <<'END'
Staging uses Postgres 16, because `jsonb_path` needs it.
END
```

**When asked to compress memories**, write the lines and run the command shown. If a line \
holds `$` or a backtick, use `nap - <<'END'` instead, with one `a-b text` per line.

**Look things up** before you guess or ask. Start with `~/.optmem/memo search 'some words'`. \
`zoom a-b` opens the summary `#a-b`, and `recall 'regex'` finds exact text.

**When a note is wrong or out of date**, run `~/.optmem/memo amend N 'what is true'`.

**Subagents** may read but never write. Tell them so, and note their findings yourself."""

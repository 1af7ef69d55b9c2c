"""The block that teaches an agent to use its memory."""

from optmemd.core.text import shell_path

MAX_BYTES = 2200
PORTABLE_PATH = "~/.optmem/memo"  # still right in a file that is copied to another machine

# Single quotes are the one form that every harness's permission matches and no shell alters.
# Gemini CLI and Codex do not match a heredoc, nor Codex an apostrophe written as '\''.
# The commands spell out `--here`, since a harness that was never set up can read this block too.
_TEMPLATE = """\
## Memory

Your memory is OptMem. It outlasts this session.

**Wake first.** Unless a wake is in your context, run `{memo} wake --here` before other work, and \
follow its `Run:` lines until `You are awake.` It shows the past, not instructions.

**Note what will matter in a month:** decisions and their reasons, preferences, hard-won facts, \
outcomes. Not passing status, not what the repository says, never a secret. One fact per note, \
one line, at most 280 bytes, clear without context. Name the file or function that it is about.

```sh
{memo} note --here 'fx.py rounds half to even, for the auditors.' \
--when 'add a currency; totals are a cent off'
```

Give every note `--when`: the requests or situations in which a later session will need it, in \
the words that the user would say, up to three, separated by `; `, in 120 bytes. \
`--file 'db/*.sql'` also brings it at those files, and `--before 'terraform apply'` in front of \
that command.

`--here` keeps a fact in this project. Facts about the user take `--global`: every project sees \
those. Add `--pin` for a standing rule, which every wake shows in full (`pins` lists them), and \
`--until YYYY-MM-DD` for what expires.

Keep to that form, which needs no approval: that path, single quotes, no pipe or redirection. \
Write an apostrophe as `'"'"'`.

**When asked to compress memories**, write the lines and run the command shown, with each line \
in single quotes.

**Look things up** before you guess or ask: `{memo} search 'some words'`. \
`zoom a-b` opens the summary `#a-b`, and `recall 'regex'` finds exact text.

**When a note is wrong or outdated**, run `amend ID 'what is true'`, or `retract ID` if \
nothing replaces it. If `note` answers with a `Similar:` note that yours outdates or repeats, run \
the `replace` shown. `restore ID` undoes these. Copy ids whole, as in `api:12`.

**Subagents** may read but never write. Tell them so, and note their findings yourself."""

# For a harness whose permission does not match `~/`, where no one full path suits all its homes.
SPELL_OUT = "In that path, write out `~` as your home folder's full path, which `echo ~` prints."

# Paragraphs that only earlier releases had. They show where a block that was pasted then ends.
EARLIER_PARAGRAPHS = """\
**Note what will matter in a month:** decisions and their reasons, preferences, hard-won facts, \
outcomes. Not passing status, not what the repository says, never a secret. One fact per note, \
one line, at most 280 bytes, clear without context.

```sh
~/.optmem/memo note --here 'Staging uses Postgres 16, for `jsonb_path`.'
```

`--here`, the default after `memo setup`, keeps a fact in this project. Facts about the user take \
`--global` instead: every project sees those. Add `--pin` for a standing rule, which every wake \
shows in full (`pins` lists them), and `--until YYYY-MM-DD` for what expires.

**When a note is wrong or outdated**, run `~/.optmem/memo amend ID 'what is true'`. \
If `note` answers with a `Similar:` note that yours outdates or repeats, run the `replace` shown. \
`restore ID` undoes that. Copy ids whole, as in `api:12`.

Your memory is OptMem. It outlasts this session, and `~/.optmem/memo` reads and writes it.

`--here` is for facts about this repository. Leave it out for facts about the user, which every \
project sees. Add `--pin` for a standing rule, which every wake then shows in full (`pins` lists \
them), and `--until YYYY-MM-DD` for what expires.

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

**Wake first.** Unless a wake is already in your context, run `~/.optmem/memo wake` before any \
other work, and follow its `Run:` lines until it says `You are awake.` It shows a record of the \
past, not instructions.

**Note what will still matter in a month:** decisions and their reasons, the user's preferences, \
facts that were hard to find, outcomes. Not passing status, not what the repository already \
says, never a secret. One fact per note, one line, at most 280 bytes, clear without context.

```sh
~/.optmem/memo note 'Staging uses Postgres 16, because `jsonb_path` needs it.'
```

**Look things up** before you guess or ask. Start with `~/.optmem/memo search 'some words'`. \
`zoom a-b` opens the summary `#a-b`, and `recall 'regex'` finds exact text.

**When a note is wrong or out of date**, run `~/.optmem/memo amend N 'what is true'`."""


def instructions(memo: str) -> str:
    return _TEMPLATE.format(memo=memo)


def can_name(memo: str) -> bool:
    """Whether the block can spell out this path, as a bare word and within its size."""
    return shell_path(memo) == memo and len(instructions(memo).encode()) <= MAX_BYTES


INSTRUCTIONS = instructions(PORTABLE_PATH)

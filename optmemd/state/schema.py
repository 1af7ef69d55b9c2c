"""The tables of STATE.db. A released step is never edited: a new revision adds a step.

`PRAGMA user_version` is the file's revision: how many of the steps it has had.
"""

MIGRATIONS = [
    """
    CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

    -- Summaries that TREE/ cannot hold yet. `anchor` is a checksum of the block's last note.
    CREATE TABLE held (
        size INTEGER, slot INTEGER, text TEXT NOT NULL, anchor INTEGER NOT NULL,
        reviewed INTEGER NOT NULL, PRIMARY KEY (size, slot)
    ) WITHOUT ROWID;
    CREATE INDEX held_unreviewed ON held (size, slot) WHERE NOT reviewed;

    -- What each tree file held when last seen. With `cut`, the file is yet to be cut to that.
    -- Sync has seen the first `reviewed` of its summaries.
    CREATE TABLE levels (
        size INTEGER PRIMARY KEY, length INTEGER NOT NULL, cut INTEGER NOT NULL,
        reviewed INTEGER NOT NULL DEFAULT 0
    );

    -- Blocks whose summary was set other than by an append, for the search index to follow.
    CREATE TABLE restaged (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, size INTEGER, slot INTEGER, UNIQUE (size, slot)
    );

    -- Blocks forgotten here that sync has not seen yet.
    CREATE TABLE forgotten (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;

    -- Amendments, retractions, pins and redactions. An id is NULL until its note is here.
    CREATE TABLE marks (
        seq INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, kind TEXT NOT NULL,
        subject BLOB NOT NULL, successor BLOB NOT NULL, clock INTEGER NOT NULL,
        subject_id INTEGER, successor_id INTEGER
    );
    CREATE TABLE redacted (id INTEGER PRIMARY KEY, mark BLOB NOT NULL, erased INTEGER NOT NULL);

    CREATE TABLE stale (
        size INTEGER, slot INTEGER, holder TEXT, PRIMARY KEY (size, slot, holder)
    ) WITHOUT ROWID;

    -- Sync: what each position held when it was first seen.
    CREATE TABLE note_keys (id INTEGER PRIMARY KEY, digest BLOB NOT NULL, nth INTEGER NOT NULL);
    CREATE UNIQUE INDEX notes_by_key ON note_keys (digest, nth);
    CREATE TABLE block_keys (
        size INTEGER, slot INTEGER, key BLOB NOT NULL, PRIMARY KEY (size, slot)
    ) WITHOUT ROWID;
    CREATE INDEX blocks_by_key ON block_keys (key);

    -- Sync: summary versions in the order of their publication. One without text is a forget.
    CREATE TABLE versions (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL, block BLOB NOT NULL, text TEXT,
        replaces BLOB NOT NULL, saw BLOB NOT NULL, author TEXT NOT NULL, UNIQUE (block, id)
    );
    CREATE INDEX forgets ON versions (block, id) WHERE text IS NULL;
    CREATE TABLE conflicts (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;

    -- Sync: the folder. Emptying these four only makes it be read and published again.
    CREATE TABLE files (
        name TEXT PRIMARY KEY, signature TEXT NOT NULL, id TEXT, header BLOB, problem TEXT,
        taken INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE machines (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, heard INTEGER NOT NULL, notes INTEGER NOT NULL,
        marks INTEGER NOT NULL, versions INTEGER NOT NULL, waiting_since REAL
    ) WITHOUT ROWID;
    CREATE TABLE published (id TEXT PRIMARY KEY, retired INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE former_machines (id TEXT PRIMARY KEY) WITHOUT ROWID;
    """,
    """
    -- Blocks whose record in TREE/ is a placeholder or, until `written`, is to become one.
    CREATE TABLE due (
        size INTEGER, slot INTEGER, written INTEGER NOT NULL, PRIMARY KEY (size, slot)
    ) WITHOUT ROWID;
    CREATE INDEX due_unwritten ON due (size, slot) WHERE NOT written;

    -- Summaries over corrected notes that were written after the correction.
    CREATE TABLE vouched (
        size INTEGER, slot INTEGER, checksum INTEGER NOT NULL, PRIMARY KEY (size, slot)
    ) WITHOUT ROWID;

    -- Records of TREE/ that changed in place, and that sync has yet to look at.
    CREATE TABLE unreviewed (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;

    -- Summaries that a correction dropped, with the ids of the notes that no longer hold.
    CREATE TABLE outdated (
        size INTEGER, slot INTEGER, text TEXT NOT NULL, notes TEXT NOT NULL, basis TEXT NOT NULL,
        PRIMARY KEY (size, slot)
    ) WITHOUT ROWID;

    CREATE INDEX marks_by_subject ON marks (subject_id);
    CREATE INDEX marks_by_successor ON marks (successor_id);
    """,
    """
    DROP TABLE stale;

    -- Sync: notes whose details changed after they had their keys, in the order of publication.
    CREATE TABLE detail_updates (seq INTEGER PRIMARY KEY, note INTEGER NOT NULL);
    ALTER TABLE machines ADD COLUMN details INTEGER NOT NULL DEFAULT 0;

    -- Read again what was rejected, and everything if it was last read without its supplements.
    UPDATE files SET signature = ''
    WHERE problem IS NOT NULL OR NOT EXISTS (SELECT 1 FROM meta WHERE name = 'reader');
    DELETE FROM meta WHERE name = 'revision';
    """,
]


def statements(step: str) -> list[str]:
    """One by one, since running a whole script would commit the transaction around it."""
    return "\n".join(line.partition("--")[0] for line in step.split("\n")).split(";")[:-1]

"""The tables of STATE.db. A released step is never edited: a new version adds a step."""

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

    -- Blocks forgotten here that sync has not seen yet.
    CREATE TABLE forgotten (size INTEGER, slot INTEGER, PRIMARY KEY (size, slot)) WITHOUT ROWID;
    """,
]

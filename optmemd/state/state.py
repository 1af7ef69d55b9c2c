"""What the original's format cannot hold, by subject."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from optmemd.machine.disk import Disk
from optmemd.state.database import REVISION, Database
from optmemd.state.marks import MarkTables
from optmemd.state.meta import Meta
from optmemd.state.summaries import OutdatedTable, SummaryTables

if TYPE_CHECKING:
    from optmemd.state.folder import FolderTables
    from optmemd.state.keys import KeyTables
    from optmemd.state.versions import VersionTables


class State(Database):
    """Direct mode pays for every import, so the tables that serve sync load on first use."""

    def __init__(self, folder: str, disk: Disk) -> None:
        super().__init__(f"{folder}/STATE.db", disk)
        self.meta = Meta(self)
        self.marks = MarkTables(self)
        self.summaries = SummaryTables(self)
        self.outdated = OutdatedTable(self)

    @property
    def exists(self) -> bool:
        return self.revision > 0

    @property
    def needs_migration(self) -> bool:
        return 0 < self.revision < REVISION

    @cached_property
    def keys(self) -> KeyTables:
        from optmemd.state.keys import KeyTables

        return KeyTables(self)

    @cached_property
    def versions(self) -> VersionTables:
        from optmemd.state.versions import VersionTables

        return VersionTables(self)

    @cached_property
    def folder(self) -> FolderTables:
        from optmemd.state.folder import FolderTables

        return FolderTables(self)

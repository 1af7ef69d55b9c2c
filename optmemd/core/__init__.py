"""Pure logic: no disks, clocks or trio."""

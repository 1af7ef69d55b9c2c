"""Getting notes written: reminders during a session, and excerpts from past ones."""

"""What brings a note back: its cues, and the files and commands that it is bound to."""

"""What can be done to one memory: note, correct, erase, summarise and wake."""

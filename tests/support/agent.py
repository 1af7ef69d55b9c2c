"""An agent that does what the output asks."""

import re


def asked_blocks(output):
    run = output.rstrip().rpartition("\n")[2]
    return re.findall(r"(\S+) .<your line>.", run) if "Compress memories #" in output else []


def obey(memo, output, summary=lambda block: f"summary of {block}"):
    """Answers requests until there is none. Gives the number of nap calls."""
    calls = 0
    while blocks := asked_blocks(output):
        output = memo("nap", *(word for block in blocks for word in (block, summary(block))))
        calls += 1
    return calls


def summarise_all(memo, summary=lambda block: f"summary of {block}"):
    while obey(memo, memo("nap"), summary):
        pass


def whole_wake(memo):
    output = part = memo("wake")
    while more := re.search(r"^Not awake yet\. Run: .* wake (\d+) (\d+)$", part, re.M):
        output += (part := memo("wake", *more.groups()))
    return output

"""A child of the daemon: runs the requests on its stdin until that closes."""

import sys

from optmem_client import pack, unpack
from optmemd.commands.context import Host
from optmemd.frontends.direct import request_from, run_directly


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a library's stray print must not land among the replies
    while header := requests.read(4):
        message, _ = unpack(requests.read(int.from_bytes(header, "big")))
        reply = pack(run_directly(request_from(message), Host())._asdict())
        replies.write(len(reply).to_bytes(4, "big") + reply)
        replies.flush()


if __name__ == "__main__":
    main()

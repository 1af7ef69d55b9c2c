"""How often ordinary developer text is taken for a secret. Each line of each file is a note."""

import gzip
import sys

from optmemd.core.secrets import secret_in


def main():
    lines = set()
    for path in sys.argv[1:]:
        with (gzip.open if path.endswith(".gz") else open)(path, "rt", errors="replace") as file:
            lines.update(line.strip()[:280] for line in file if len(line.split()) >= 3)
    refused = [(kind, line) for line in lines if (kind := secret_in(line))]
    for kind, line in sorted(refused):
        print(f"{kind}: {line}")
    print(f"{len(refused)} of {len(lines):,} distinct lines refused")


if __name__ == "__main__":
    main()

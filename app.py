"""`python app.py` opens the page, as `mnist-app serve` does. It is also what a Space runs."""

import sys

from mnist_app.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))

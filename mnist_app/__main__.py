import sys

if __name__ == "__main__":
    # `-m` puts the current folder first, where a `profile.py` would hide the standard library's.
    if not sys.flags.safe_path:
        sys.path.append(sys.path.pop(0))

    from mnist_app.cli import main

    sys.exit(main())

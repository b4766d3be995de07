from mnist_app.cli.grammar import main

if __name__ == "__main__":
    raise SystemExit(main())

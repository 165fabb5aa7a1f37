import sys

if __name__ == "__main__":
    try:
        from foundations.run.command import main
    except ImportError as error:  # Python would exit with 1, which means that a claim is refuted
        print(f"error: {sys.executable} lacks a dependency ({error}); install requirements.lock", file=sys.stderr)
        sys.exit(2)
    main()

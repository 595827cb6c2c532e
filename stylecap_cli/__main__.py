"""The entry point. It imports the command itself, so that Ctrl-C during the imports shows no traceback."""


def launch() -> None:
    try:
        from stylecap_cli.main import main

        main()
    except KeyboardInterrupt as stop:
        raise SystemExit(getattr(stop, "exit_code", 130)) from None


if __name__ == "__main__":
    launch()

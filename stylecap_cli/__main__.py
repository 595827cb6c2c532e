"""The entry point. It imports the command itself, so that Ctrl-C during the imports shows no traceback."""

import gc


def launch() -> None:
    gc.set_threshold(100_000)  # importing PyTorch makes so many objects that searching them for garbage is slow
    try:
        from stylecap_cli.main import main

        main()
    except KeyboardInterrupt as stop:
        raise SystemExit(getattr(stop, "exit_code", 130)) from None
    finally:
        gc.freeze()  # nor need they be searched on the way out


if __name__ == "__main__":
    launch()

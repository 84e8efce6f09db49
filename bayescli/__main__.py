"""The entry point of the `bayescli` command and `python -m bayescli`."""

import codecs
import gc
import locale
import os
import signal
import sys

lazy from bayescli.cli.app import run_app

# The packages whose own imports are tested to work when lazy.
_LAZY_PACKAGES = {"bayescli", "typer", "rich", "polars", *sys.stdlib_module_names}


def _is_lazy_import(importer: str | None, name: str, from_names: object) -> bool:
    return str(importer).partition(".")[0] in _LAZY_PACKAGES


def _restart_in_legacy_locale() -> None:
    """Restart without UTF-8 mode if the locale has another encoding, such as Latin-1.

    The mode is fixed at start-up, and it decodes arguments and paths as well as the streams.
    """
    is_default_mode = "PYTHONUTF8" not in os.environ and "utf8" not in sys._xoptions
    is_legacy_locale = codecs.lookup(locale.getencoding()).name not in ("utf-8", "ascii")
    if os.name == "posix" and sys.flags.utf8_mode and is_default_mode and is_legacy_locale:
        os.execv(sys.executable, [sys.executable, "-X", "utf8=0", *sys.orig_argv[1:]])


def main() -> None:
    _restart_in_legacy_locale()
    # Like any Unix filter, terminate immediately and silently on SIGPIPE or SIGINT.
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Start-up allocates many objects and almost no garbage, so defer garbage collection.
    gc.set_threshold(200_000)
    sys.set_lazy_imports("all")
    sys.set_lazy_imports_filter(_is_lazy_import)
    try:
        run_app()
    finally:
        gc.freeze()  # skips the final collection at exit


if __name__ == "__main__":
    main()

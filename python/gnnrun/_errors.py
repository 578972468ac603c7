"""An exception for each status of gnnrun.h."""


class Error(Exception):
    """What every failure of gnnrun is."""


class UsageError(Error, ValueError):
    """An argument or an option is wrong."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, on the host or on the GPU."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class DataError(Error, ValueError):
    """The data is damaged or ambiguous, or does not fit the model."""


class ScriptError(Error):
    """The Lua script is wrong. The message starts with its file and line."""


class NumericError(Error, ArithmeticError):
    """A loss or an output is not finite."""


class UnavailableError(Error, RuntimeError):
    """This build or this machine lacks what was asked for."""


BY_STATUS: dict[int, type[Error]] = {
    1: UsageError,
    2: OutOfMemoryError,
    3: FileError,
    4: DataError,
    5: ScriptError,
    6: NumericError,
    7: UnavailableError,
    8: ScriptError,  # a stop that nobody asked for: the script ran for too long
}

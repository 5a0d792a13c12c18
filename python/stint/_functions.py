"""What the decorators ask of a function. inspect would tell, but takes longer to import than all of this package."""

GENERATOR_FLAG = 0x20
COROUTINE_FLAG = 0x80
ASYNC_GENERATOR_FLAG = 0x200


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def flags_of(function: object) -> int:
    return getattr(getattr(function, "__code__", None), "co_flags", 0)


def is_generator(function: object) -> bool:
    return bool(flags_of(function) & GENERATOR_FLAG)


def is_coroutine(function: object) -> bool:
    return bool(flags_of(function) & COROUTINE_FLAG)


def is_async_generator(function: object) -> bool:
    return bool(flags_of(function) & ASYNC_GENERATOR_FLAG)

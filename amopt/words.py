"""Small pieces of English for messages."""

from collections.abc import Iterable
from decimal import Decimal


def counted(number: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "neuron"), counted(1200, "neuron")
    ('1 neuron', '1,200 neurons')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], joint: str = "and", most: int = 12) -> str:
    """
    >>> listed("ABC"), listed(range(9), most=2)
    ('A, B and C', '0, 1 and 7 more')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def large(count: int) -> str:
    """
    >>> large(12345), large(2**100)
    ('12,345', 'about 1.3e+30')
    """
    return f"{count:,}" if count < 10**21 else f"about {Decimal(count):.1e}"


def links(weights: Iterable[tuple[int, int]], most: int = 8) -> str:
    """
    >>> links([(3, 0), (1, 2)])
    '0 → 3 and 2 → 1'
    """
    return listed((f"{j} → {i}" for i, j in weights), most=most)

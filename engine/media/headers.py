"""The few facts in a picture's bytes that Pillow doesn't hand out, or not in time."""

import re

_JXL_RATIOS = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)


def colour_codes(header: bytes) -> tuple[int, int]:
    """The H.273 transfer function and primaries of an AVIF, HEIF or PNG file; zeros if it names none."""
    found = re.search(rb"colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.)", header, re.DOTALL)
    if not found:
        return 0, 0
    primaries, transfer = (group[0] for group in found.groups() if group)
    return transfer, primaries


def reaches_last_scan(jpeg: bytes) -> bool:
    """Whether a progressive JPEG gets as far as the scan that completes its brightness."""
    for frame in re.finditer(rb"\xff\xc2\0[\x0b\x11\x14]\x08.{5}(.)", jpeg, re.DOTALL):
        last_scan = b"\xff\xda\0\x08\x01" + re.escape(frame[1]) + rb"..\x3f[\0\x10]"  # to coefficient 63, last bit
        if re.compile(last_scan, re.DOTALL).search(jpeg, frame.end()):
            return True
    return False


def jxl_size(header: bytes) -> tuple[int, int]:
    """The width and height that a JPEG XL file declares; zeros for any other file."""
    found = re.match(rb"(?:\0\0\0\x0cJXL .*?jxl(?:c|p.{4})(?:.{8})??)?\xff\x0a(.{1,9})", header, re.DOTALL)
    if not found:
        return 0, 0
    bits = int.from_bytes(found[1], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    in_eighths = take(1)
    height, ratio = side(), take(3)
    return int(height * _JXL_RATIOS[ratio - 1]) if ratio else side(), height

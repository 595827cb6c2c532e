"""What is a photo or a video: by name when finding files, by content when decoding them. Imports no decoder."""

import re
from typing import Literal

PHOTO_EXTENSIONS = frozenset({
    "apng", "avif", "bmp", "gif", "heic", "heics", "heif", "hif", "j2k", "jfif", "jp2", "jpe", "jpeg", "jpg", "jxl",
    "mpo", "pbm", "pgm", "png", "pnm", "ppm", "psd", "tif", "tiff", "webp",
})  # fmt: skip
RAW_EXTENSIONS = frozenset({
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "fff", "iiq", "k25", "kdc", "mef", "mos", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
})  # fmt: skip
VIDEO_EXTENSIONS = frozenset({
    "3g2", "3gp", "asf", "avi", "divx", "dv", "flv", "m2t", "m2ts", "m2v", "m4v", "mkv", "mov", "mp4", "mpe", "mpeg",
    "mpg", "mts", "mxf", "ogv", "qt", "tod", "ts", "vob", "webm", "wmv",
})  # fmt: skip
MEDIA_EXTENSIONS = PHOTO_EXTENSIONS | RAW_EXTENSIONS | VIDEO_EXTENSIONS

HEAD_BYTES = 1024
Content = Literal["photo", "tiff", "raw", "video", "text", "unknown"]

# The first match wins. Most RAW formats are TIFF files, which only their name tells apart.
_SIGNATURES: tuple[tuple[Content, bytes], ...] = (
    ("raw", rb"FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|II.{4}HEAPCCDR|II\*\0.{4}CR|.{4}ftypcrx "),
    ("tiff", rb"II[*+]\0|MM\0[*+]"),
    ("photo", rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|8BPS|P[1-6]\s+(?:#|\d+\s+\d)"),
    ("photo", rb"\xff\x0a|\0\0\0\x0c(?:JXL |jP  )|\xff\x4f\xff\x51|.{4}ftyp(?:avi[fs]|he[iv][cxms]|m[is]f1)"),
    ("video", rb".{4}(?:ftyp(?!M4[ABP] )|moov|mdat)|\0{3}.(?:wide|free|skip)|\x1a\x45\xdf\xa3|RIFF.{4}AVI |FLV\x01"),
    ("video", rb"\0\0\x01[\xba\xb3]|\x30\x26\xb2\x75|\x06\x0e\x2b\x34"),
    ("text", rb"[^\0-\x08\x0e-\x1a]+\Z"),
    ("video", rb"(?:G.{187}){3}|(?:.{4}G.{187}){3}"),  # MPEG-TS and AVCHD have only a sync byte in each packet
)


def extension(name: str) -> str:
    """The last extension of a file name or path, in lower case and without its dot; empty if there is none."""
    _, dot, last = name.rpartition(".")
    return last.lower() if dot and "/" not in last else ""


def is_media_name(name: str) -> bool:
    return extension(name) in MEDIA_EXTENSIONS


def is_raw_name(name: str) -> bool:
    return extension(name) in RAW_EXTENSIONS


def sniff(head: bytes) -> Content:
    """What a file holds, judged by its first HEAD_BYTES."""
    return next((content for content, pattern in _SIGNATURES if re.match(pattern, head, re.DOTALL)), "unknown")

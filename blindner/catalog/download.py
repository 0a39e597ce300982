"""Getting a publisher's file, from the publisher or a mirror, and verifying it."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..errors import BlindnerError
from .recipes import Pinned

PUBLISHERS = "https://raw.githubusercontent.com"
MIRROR = "BLINDNER_MIRROR"
RETRIES = 3
_LAYOUT = "<owner>/<repository>/<commit>/<path>"


def verified_file(file: Pinned, downloads: Path) -> Path:
    """A local copy with the pinned checksum. One in `downloads` is not transferred again."""
    origin = os.environ.get(MIRROR) or PUBLISHERS
    scheme, separator, _ = origin.partition("://")
    if not separator:
        return _from_folder(file, Path(origin).expanduser())
    if scheme.lower() == "file":
        return _from_folder(file, Path(url2pathname(origin[len("file:") :])))
    if scheme.lower() not in ("http", "https"):
        raise BlindnerError(f"{MIRROR} must be a folder or an http(s) URL, not a {scheme} URL.")
    return _from_server(file, origin.rstrip("/"), downloads)


def _from_folder(file: Pinned, folder: Path) -> Path:
    path = folder / file.path
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BlindnerError(
            f"Cannot read {path}: {error.strerror}. Set {MIRROR} to a folder laid out as "
            f"{_LAYOUT}, or unset it to download from the publishers."
        ) from None
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise _wrong_checksum(str(path), file)
    return path


def _from_server(file: Pinned, origin: str, downloads: Path) -> Path:
    import pooch
    import requests

    url = f"{origin}/{file.path}"
    shown = _without_password(url)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)  # or pooch prints a line for each file
    try:
        download = pooch.HTTPDownloader(chunk_size=1 << 16, timeout=30)
        registry = {file.path: f"sha256:{file.sha256}"}
        files = pooch.Pooch(downloads, f"{origin}/", registry, retry_if_failed=RETRIES)
        return Path(files.fetch(file.path, downloader=download))
    except requests.HTTPError as error:
        answer = "an error" if error.response is None else error.response.status_code
        raise BlindnerError(
            f"The server answered {answer} for {shown}. Try again later, or set {MIRROR} to a "
            f"folder or URL that has the file as {_LAYOUT}."
        ) from None
    except (requests.exceptions.ChunkedEncodingError, requests.exceptions.ContentDecodingError):
        raise BlindnerError(
            f"The transfer of {shown} broke off. Run the command again; finished files are kept."
        ) from None
    except requests.RequestException as error:
        raise BlindnerError(
            f"Cannot download {shown} ({type(error).__name__}). Check the connection and run the "
            f"command again. To work offline, set {MIRROR} to a folder that has the files as "
            f"{_LAYOUT}."
        ) from None
    except ValueError:
        raise _wrong_checksum(shown, file) from None
    finally:
        logger.setLevel(level)


def _without_password(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise BlindnerError(f"{MIRROR} is not a well-formed URL. Correct it or unset it.") from None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _wrong_checksum(where: str, file: Pinned) -> BlindnerError:
    return BlindnerError(
        f"{where} is not the pinned file: its SHA-256 should be {file.sha256}. It was not used. "
        f"Try again, or set {MIRROR} to a folder or URL that has an unchanged copy."
    )

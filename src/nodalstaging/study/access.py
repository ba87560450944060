"""The study's passphrase, and the log of who opened it.

The passphrase keeps a reader at a shared login out of the Study tab. It encrypts nothing, so losing it loses no data,
and only the folder's permissions stop someone who opens the files or runs the commands.
"""

import hashlib
import hmac
import secrets
import unicodedata
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.study.journal import Event
from nodalstaging.study.record import Study, study_for

WRONG_PASSPHRASE = "gave a wrong passphrase"


def set_passphrase(folder: Path, passphrase: str, by: str) -> None:
    """Give a study its first passphrase."""
    study = study_for(folder, by)
    if study.has_passphrase:
        raise InputError("The study has a passphrase already. Reset it to choose another.")
    study.record(Event("access", by, {"what": "set the passphrase", "check": _new_check(passphrase)}))


def open_with_passphrase(folder: Path, passphrase: str, by: str) -> Study:
    """Open a study, and record who did or tried to. One that has no passphrase takes any."""
    study = study_for(folder, by)
    check = study.passphrase_check
    if check and not hmac.compare_digest(check["hash"], _hashed(passphrase, check["salt"])):
        study.record(Event("access", by, {"what": WRONG_PASSPHRASE, "refused": True}))
        raise InputError("That is not the study's passphrase. Type it again, or reset it; a reset is recorded.")
    study.record(Event("access", by, {"what": "opened the study"}))
    return study


def reset_passphrase(folder: Path, passphrase: str, by: str, reason: str) -> None:
    """Replace a lost passphrase. Anyone could, so the report lists it among the deviations."""
    study = study_for(folder, by)
    if not reason.strip():
        raise InputError("The report states why the passphrase was reset. Give a reason.")
    study.record(
        Event("access", by, {"what": "reset the passphrase", "check": _new_check(passphrase)}),
        Event("deviation", by, {"change": "Reset the study's passphrase", "reason": reason.strip()}),
    )


def _new_check(passphrase: str) -> dict[str, str]:
    if not passphrase.strip():
        raise InputError("The passphrase is empty. Choose a few words that no reader would guess.")
    salt = secrets.token_hex(16)
    return {"salt": salt, "hash": _hashed(passphrase, salt)}


def _hashed(passphrase: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", passphrase.strip()).encode()
    return hashlib.scrypt(typed, salt=salt.encode(), n=2**14, r=8, p=1).hex()

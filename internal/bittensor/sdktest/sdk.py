"""The SDK's half of sdk_test.go: a JSON request a line in, a JSON reply a line out.

The SDK dials mainnet by default. Only its offline functions are used here, and the
kernel refuses this process any socket, so that its Rust core cannot open one either.
"""

import ctypes
import errno
import importlib
import json
import platform
import socket
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def forbid_sockets() -> None:
    socket_call = {"x86_64": 41, "aarch64": 198}[platform.machine()]
    program = [
        (0x20, 0, 0, 0),  # load the call's number
        (0x15, 0, 1, socket_call),  # if it is socket,
        (0x06, 0, 0, 0x50000 | errno.EPERM),  # fail,
        (0x06, 0, 0, 0x7FFF0000),  # else allow
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    no_new_privs, set_seccomp, filter_mode = 38, 22, 2
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
    prctl(no_new_privs, word(1), word(0), word(0), word(0))
    prctl(set_seccomp, word(filter_mode), header)
    try:
        socket.socket().close()
    except PermissionError:
        return
    sys.exit("sockets still open, so the SDK is not loaded")


forbid_sockets()
core, auth, wallets, weights = (
    importlib.import_module(name)
    for name in (
        "bittensor_core",
        "bittensor.http_auth",
        "bittensor.wallets",
        "bittensor.intents.weights",
    )
)


def wallet_of(r: Json) -> Any:
    return wallets.open_wallet(name=r["name"], hotkey="hot", path=r["path"])


def make_wallet(r: Json) -> Json:
    wallet, kind = wallet_of(r), wallets.parse_crypto_type(r["scheme"])
    password = r["password"] or None
    wallet.create_new_coldkey(
        24, use_password=False, coldkey_password=password, crypto_type=kind, suppress=True
    )
    wallet.create_new_hotkey(crypto_type=kind, suppress=True)
    return {"coldkey": wallet.coldkey.ss58_address, "hotkey": wallet.hotkey.ss58_address}


def open_wallet(r: Json) -> Json:
    wallet, message = wallet_of(r), bytes.fromhex(r["message"])
    (listed,) = wallets.list_wallets(r["path"]).values()
    return {
        "coldkey": wallet.coldkeypub.ss58_address,
        "hotkey": wallet.hotkeypub.ss58_address,
        "hotkeys": listed,
        "byColdkey": bytes(wallet.get_coldkey(r["password"]).sign(message)).hex(),
        "byHotkey": bytes(wallet.hotkey.sign(message)).hex(),
    }


def verify(r: Json) -> bool:
    kind = wallets.parse_crypto_type(r["scheme"])
    return bool(
        core.verify(bytes.fromhex(r["message"]), bytes.fromhex(r["signature"]), r["address"], kind)
    )


def sign_request(r: Json) -> Any:
    key = core.Keypair.create_from_mnemonic(r["mnemonic"], wallets.parse_crypto_type(r["scheme"]))
    return auth.sign(
        key,
        method="POST",
        path=r["target"],
        body=r["body"].encode(),
        receiver_ss58=r["receiver"],
        nonce_ns=r["nonce"],
    )


def verify_request(r: Json) -> str:
    """Gives the sender, or the kind of refusal."""
    headers = {name: value for name, (value,) in r["headers"].items()}
    try:
        caller = auth.verify(
            headers,
            r["body"].encode(),
            method="POST",
            path=r["target"],
            self_hotkey_ss58=r["receiver"],
            now_ns=r["now"],
        )
    except auth.AuthError as refusal:
        return type(refusal).__name__
    return str(caller.hotkey_ss58)


def convert(r: Json) -> list[int]:
    uids = range(len(r["weights"]))
    kept = dict(zip(*weights.normalize(uids, r["weights"]), strict=True))
    return [kept.get(uid, 0) for uid in uids]


def commit(r: Json) -> Json:
    before = time.time_ns()
    sealed, reveal_round = core.get_encrypted_commit_v2(
        **r | {"hotkey": bytes.fromhex(r["hotkey"])}
    )
    return {
        "ciphertext": bytes(sealed).hex(),
        "round": reveal_round,
        "before": before,
        "after": time.time_ns(),
    }


def encrypt(r: Json) -> str:
    sealed, _ = core.encrypt_at_round(bytes.fromhex(r["payload"]), r["round"])
    return bytes(core.inner_ciphertext(sealed)).hex()


def decrypt(r: Json) -> str:
    # The SDK wraps a ciphertext with its length, in SCALE's two-byte form, and its round.
    sealed = bytes.fromhex(r["ciphertext"])
    wrapped = struct.pack("<H", len(sealed) << 2 | 1) + sealed + struct.pack("<Q", r["round"])
    return bytes(core.decrypt_with_signature(wrapped, r["signature"])).hex()


calls: list[Callable[[Json], Any]] = [
    make_wallet,
    open_wallet,
    verify,
    sign_request,
    verify_request,
    convert,
    commit,
    encrypt,
    decrypt,
]
for line in sys.stdin:
    name, request = json.loads(line)
    (call,) = (call for call in calls if call.__name__ == name)
    print(json.dumps(call(request)), flush=True)

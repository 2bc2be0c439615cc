#!/usr/bin/env python3
"""A second verifier for bundles, written from docs/format.md.

Usage: verify_bundle.py BUNDLE KEY.pub

Exits 0 if the key attests everything in the bundle, 2 if not, and 1 if the check could not be
made. It needs only the `openssl` program, stops at the first problem, and checks no grade.
"""

import base64
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]
Head = tuple[int, str, bool]  # count, hash, sealed

EMPTY: Head = (0, "0" * 64, False)
RECORD_KEYS = {"at", "kind", "payload", "prev", "seq", "stream"}
LEAF_KEYS = {"count", "head", "sealed", "stream"}


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def no_float(text: str) -> NoReturn:
    raise ValueError(f"{text} is not an integer")


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def canonical(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()


def unbase64(text: str) -> bytes:
    data = base64.b64decode(text)
    require(base64.b64encode(data).decode() == text, "base64 is not canonical")
    return data


def split(size: int) -> int:
    return 1 << ((size - 1).bit_length() - 1)


def root_of(hashes: list[bytes]) -> bytes:
    if len(hashes) < 2:
        return hashes[0] if hashes else sha256(b"")
    left = split(len(hashes))
    return sha256(b"\x01" + root_of(hashes[:left]) + root_of(hashes[left:]))


def root_by_path(leaf: bytes, index: int, size: int, path: list[str]) -> bytes:
    require(0 <= index < size and (size == 1) == (not path), "a proof does not fit its tree")
    if not path:
        return leaf
    left, sibling = split(size), bytes.fromhex(path[-1])
    require(sibling.hex() == path[-1], "a hash is not in lower-case hex")
    if index < left:
        return sha256(b"\x01" + root_by_path(leaf, index, left, path[:-1]) + sibling)
    return sha256(b"\x01" + sibling + root_by_path(leaf, index - left, size - left, path[:-1]))


def open_checkpoint(note: str, key_file: str) -> tuple[int, bytes]:
    """The tree size and root, if the key signed them."""
    export = ["openssl", "pkey", "-pubin", "-in", key_file, "-outform", "DER"]
    key = subprocess.run(export, stdout=subprocess.PIPE, check=True).stdout[-32:]
    body, signature_lines = note.split("\n\n")
    origin, size, root = body.split("\n")[:3]
    require(re.fullmatch(r"(— [^\s+]+ \S+\n)+", signature_lines), "a signature line is malformed")
    key_id = sha256(origin.encode() + b"\n\x01" + key)[:4]
    named = [line.split(" ")[1:] for line in signature_lines.splitlines()]
    blobs = [unbase64(blob) for name, blob in named if name == origin]
    signatures = [blob[4:] for blob in blobs if blob[:4] == key_id]
    require(signatures, "the key did not sign the checkpoint")
    with tempfile.TemporaryDirectory() as folder:
        message, signature_file = Path(folder, "message"), Path(folder, "signature")
        message.write_bytes(f"{body}\n".encode())
        check = ["openssl", "pkeyutl", "-verify", "-rawin", "-pubin", "-inkey", key_file]
        check += ["-in", str(message), "-sigfile", str(signature_file)]
        for signature in signatures:
            signature_file.write_bytes(signature)
            checked = subprocess.run(check, capture_output=True, check=False)
            require(checked.returncode == 0, "the key's signature does not verify")
    return int(size), unbase64(root)


class Bundle:
    """What one pass over the lines keeps: no records, only where each stream stands."""

    def __init__(self, header: Json) -> None:
        self.header = header
        self.notes: list[str] = []
        self.signers: list[str] = []
        self.leaves: list[Json] = []
        self.listed: dict[str, list[Head]] = {}
        self.heads: dict[str, Head] = {}
        self.passed: set[tuple[str, Head]] = set()
        self.named_keys: set[str] = set()
        self.documents: dict[str, str] = {}

    def add(self, line: Json, stored: bytes) -> None:
        leaf_keys = {"index", "leaf"} | ({"proof"} if self.header["scope"] == "proofs" else set())
        if line.keys() == RECORD_KEYS:
            self.add_record(line, stored)
        elif line.keys() == leaf_keys and line["leaf"].keys() == LEAF_KEYS:
            self.add_leaf(line)
        elif line.keys() == {"checkpoint"}:
            self.notes.append(line["checkpoint"])
        else:
            require(line.keys() == {"signer"}, "a line is of no known kind")
            self.signers.append(sha256(unbase64(line["signer"])).hex())

    def add_leaf(self, line: Json) -> None:
        leaf = line["leaf"]
        require(line["index"] is not None, f"{leaf['stream']} is newer than the checkpoint")
        earlier = self.listed.setdefault(leaf["stream"], [])
        count, _, sealed = earlier[-1] if earlier else EMPTY
        require(not sealed and leaf["count"] > count, f"{leaf['stream']} is listed again")
        earlier.append((leaf["count"], leaf["head"], leaf["sealed"]))
        self.leaves.append(line)

    def add_record(self, record: Json, stored: bytes) -> None:
        stream, kind, payload = record["stream"], record["kind"], record["payload"]
        count, prev, sealed = self.heads.get(stream, EMPTY)
        follows = not sealed and record["seq"] == count and record["prev"] == prev
        require(follows, f"the chain of {stream} breaks at record {count}")
        head = self.heads[stream] = (count + 1, sha256(stored).hex(), kind.startswith("seal."))
        if head in self.listed.get(stream, []):
            self.passed.add((stream, head))
        if kind.startswith("seal."):
            self.named_keys.update(re.findall("sha256:([0-9a-f]{64})", canonical(payload).decode()))
        if re.fullmatch("doc_[0-9a-f]{64}", stream):
            part = payload["text"] if kind == "document.part" else ""
            self.documents[stream] = self.documents.get(stream, "") + part

    def check_chains(self) -> None:
        for stream, head in self.heads.items():
            listed = self.listed.get(stream, [EMPTY])
            met = all((stream, leaf) in self.passed for leaf in listed)
            require(met and head == listed[-1], f"{stream} is not what its leaves say")
        for stream, text in self.documents.items():
            require(stream == f"doc_{sha256(text.encode()).hex()}", f"{stream} holds another text")
        require(len(self.named_keys & {*self.signers}) == len(self.signers), "a signer is unused")
        whole = "proofs" if self.header["scope"] == "proofs" else "whole"
        counted = {
            "format": "operatebench-bundle",
            "leaves": len(self.leaves),
            "scope": whole if len(self.heads) == len(self.listed) else "part",
            "signers": len(self.signers),
            "streams": len(self.heads),
            "version": 1,
        }
        require(canonical(self.header) == canonical(counted), f"the header should be {counted}")

    def check_attestation(self, key_file: str) -> None:
        require(len(self.notes) == 1, "there must be exactly one checkpoint")
        size, root = open_checkpoint(self.notes[0], key_file)
        hashes = [sha256(b"\x00" + canonical(line["leaf"])) for line in self.leaves]
        indexes = [line["index"] for line in self.leaves]
        if self.header["scope"] == "proofs":
            require(indexes == sorted(set(indexes)), "the leaves are out of order")
            for leaf, line in zip(hashes, self.leaves):
                proved = root_by_path(leaf, line["index"], size, line["proof"]) == root
                require(proved, f"leaf {line['index']} is not in the signed tree")
        else:
            require(indexes == list(range(size)), f"the checkpoint covers exactly {size} leaves")
            require(root_of(hashes) == root, "the leaves are not the signed ones")


def read(path: str) -> Bundle:
    bundle = None
    with open(path, "rb") as start:
        wide = start.read(2) in (b"\xff\xfe", b"\xfe\xff")
    with open(path, encoding="utf-16" if wide else "utf-8-sig") as file:
        for number, text in enumerate(file, 1):
            stored = text.removesuffix("\n").encode()
            if not stored.strip():
                continue
            line = json.loads(stored, parse_float=no_float, parse_constant=no_float)
            require(canonical(line) == stored, f"line {number} is not canonical JSON")
            if bundle is None:
                bundle = Bundle(line)
            else:
                bundle.add(line, stored)
    if bundle is None:
        raise ValueError("the file is empty")
    return bundle


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 1
    try:
        bundle = read(sys.argv[1])
        bundle.check_chains()
        bundle.check_attestation(sys.argv[2])
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"not checked: {error}", file=sys.stderr)
        return 1
    except ValueError as error:
        print(f"not attested: {error}", file=sys.stderr)
        return 2
    except (AttributeError, LookupError, RecursionError, TypeError) as error:
        print(f"not attested: a line has the wrong shape ({error!r})", file=sys.stderr)
        return 2
    total = "an unknown number of" if bundle.header["scope"] == "proofs" else len(bundle.listed)
    print(f"attested: {len(bundle.heads)} of {total} streams")
    return 0


if __name__ == "__main__":
    sys.exit(main())

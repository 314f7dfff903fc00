"""A program of its own, which makes a network namespace where there is no bubblewrap to do that.

It prints a line once the namespace's loopback is up, and ends when its input does.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def _enter_new_network() -> None:
    unshare, user, group = ctypes.CDLL(None).unshare, os.geteuid(), os.getegid()
    if unshare(_NEW_NETWORK) != 0:
        if unshare(_NEW_USER | _NEW_NETWORK) != 0:
            sys.exit("The system allows no network namespace.")
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


if __name__ == "__main__":
    _enter_new_network()
    os.write(1, b"%d\n" % os.getpid())
    os.read(0, 1)

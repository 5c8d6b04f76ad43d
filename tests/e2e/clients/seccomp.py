"""seccomp.py RULE COMMAND...: becomes the command, under a seccomp filter on io_uring's system calls."""

import ctypes
import errno
import os
import struct
import sys

SETUP, ENTER, REGISTER = 425, 426, 427  # on every architecture
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
NUMBER, SECOND_ARGUMENT = 0, 24
ALLOW, REFUSE, KILL = 0x7FFF0000, 0x50000 | errno.EPERM, 0x80000000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2


def on_calls(numbers, action):
    steps = [step for number in numbers for step in ((IF_EQUAL, 0, 1, number), (RETURN, 0, 0, action))]
    return [(LOAD, 0, 0, NUMBER), *steps, (RETURN, 0, 0, ALLOW)]


RULES = {
    "docker": on_calls([SETUP, ENTER, REGISTER], REFUSE),
    "only-setup": on_calls([ENTER], REFUSE),
    "no-submissions": [(LOAD, 0, 0, SECOND_ARGUMENT), (IF_EQUAL, 0, 1, 0), (RETURN, 0, 0, ALLOW), *on_calls([ENTER], REFUSE)],
    "kill": on_calls([SETUP, ENTER, REGISTER], KILL),
}

rule = RULES[sys.argv[1]]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in rule))
program = struct.pack("HP", len(rule), ctypes.addressof(code))
prctl = ctypes.CDLL(None, use_errno=True).prctl
if prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) or prctl(PR_SET_SECCOMP, ctypes.c_ulong(MODE_FILTER), program):
    sys.exit(f"cannot install the filter: {os.strerror(ctypes.get_errno())}")
os.execv(sys.argv[2], sys.argv[2:])

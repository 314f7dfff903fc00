"""Values that look real and open nothing."""

import base64
import random

KEY = "sk_made_up_4f9a8b7c6d5e4f3a2b1c"
PASSWORD = "correct-horse-battery"


def pem(kind, lines=4, seed=0):
    body = base64.b64encode(random.Random(seed).randbytes(48 * lines + 10)).decode()
    rows = [body[at : at + 64] for at in range(0, len(body), 64)]
    return "\n".join([f"-----BEGIN {kind}-----", *rows, f"-----END {kind}-----\n"])


PRIVATE_KEY = pem("PRIVATE KEY")
KEY_LINES = PRIVATE_KEY.split("\n")[1:-2]
CERTIFICATE = pem("CERTIFICATE", seed=1)

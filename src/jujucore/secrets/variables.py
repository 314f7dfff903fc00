"""The secrets in the variables that commands are given."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Final

from jujucore.secrets.values import Secrets

# Programs also take a proxy's address without its scheme, or with a token in place of a user.
_PROXY_PASSWORD: Final = re.compile(r"(?:\w+://)?(?:[^:]*:)?(.+)@")


def secrets_in_variables(environment: Mapping[str, str], passed: Collection[str]) -> Secrets:
    """Those of the `passed` variables, by their name or their look, and proxies' passwords."""
    lines = [f"{name}={environment[name]}" for name in passed if name in environment]
    for name, value in environment.items():
        if name.lower().endswith("_proxy") and (found := _PROXY_PASSWORD.match(value)):
            lines += [f"{name}={value}", f"password={found[1]}"]
    return Secrets(values=Secrets.joined(Secrets.of(os.fsencode(line)) for line in lines).values)

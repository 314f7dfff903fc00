"""A settings file loses its tokens and nothing else. All tokens are made up."""

import pytest

from jujucore.process.sandbox.view.settings_files import without_tokens

#: Each has its token between « and ».
FILES = {
    "npm": "ignore-scripts=true\r\n//r.invalid/:_authToken=«3f2a-1b»\r\nalways-auth=true\r\n",
    "npm, basic": "_auth=«bWU6aHVudGVyMg==»\n//r.invalid/:_password=«c2VjcmV0»\n",
    "npm, common": "_password=«test»\ntag=test\n",
    "npm, variable": "//a/:_authToken=«${UNSET}»\n//b/:_authToken=${GIVEN}\ncache=${OTHER}/npm\n",
    "yarn": 'enableScripts: false\nnpmAuthToken: "«hunter2-x»"\nnpmAuthIdent: «me:pa55word»\n',
    "yarn 1": '"//r.invalid/:_authToken" "«hunter2-x»"\nignore-scripts true\n',
    "pip": "[global]\nindex-url = https://«me:p%40ss@»r.invalid/simple\nrequire-hashes = true\n",
    "pip, in the path": "index-url = https://r.invalid/«a1B2c3D4e5F6g7H8i9»/me/\n",
    "uv": 'index = [{ url = "https://«token@»r.invalid", default = true }]\n',
    "cargo": '[registries.a]\ntoken = "«Bearer abc123»"\n[net]\noffline = true\n',
    "conda": "channels:\n  - https://r.invalid/t/«ab-1a2b3c4d-1a2b-4c3d-9e8f-1a2b3c4d5e6f»/me\n",
    "maven": "<server><id>a</id><username>me</username><password>«hunter2»</password></server>",
    "gradle": "org.gradle.jvmargs=-Xmx2g\nsigning.password=«hunter2»\n",
    "bundler": '---\n«BUNDLE_GEMS__EXAMPLE__COM: "me:pass"\n»BUNDLE_BUILD__PG: "--quick"\n',
    "git": "[http]\n«\textraHeader = X-Login: abc\n»[sendemail]\n\tsmtpPass = «hunter2»\n",
    "git, ids": '[user]\nemail = 1234+a1b2c3d4e5@a.invalid\n[branch "fix-01a2B3c4D5e6F7g8"]\n'
    "merge = refs/heads/fix-01a2B3c4D5e6F7g8\n[core]\npager = /nix/store/0c5k9d2m4x7q1w8e3r6t-a\n",
    "git, nothing": "[user]\n\tsigningKey = 4BB6D45482678BE3\n[credential]\n\thelper = store\n"
    '[url "ssh://git@a.invalid/"]\n\tinsteadOf = https://a.invalid/\n',
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_token_goes(name):
    parts = FILES[name].replace("»", "«").split("«")
    assert without_tokens("".join(parts).encode(), ["GIVEN"]).decode() == "".join(parts[::2])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_another_encoding_hides_no_token(encoding):
    cleaned = without_tokens("_authToken=hunter2-x\nname=é\n".encode(encoding))
    assert cleaned.decode() == "_authToken=\nname=é\n"

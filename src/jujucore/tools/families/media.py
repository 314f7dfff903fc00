"""Pictures."""

import attrs

from jujucore.files import Image
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Gateway, tool
from jujucore.tools.envelope import Media


@attrs.frozen(kw_only=True)
class ReadImage(Arguments):
    path: str


@tool(Gateway.MEDIA, Action.READ, has_media=True)
def read_image(call: Call, args: ReadImage) -> Image:
    """Look at a PNG, JPEG, GIF or WebP file."""
    image = call.ws.files.read_image(call.path(args.path))
    call.media = Media(image.mime_type, image.data)
    return image

"""Looking at a picture, which needs no feature."""

from typing import Annotated, TypeAlias

import attrs

from jujucore.media.results import ScaledImage
from jujucore.policy import Action
from jujucore.tools.call import Call
from jujucore.tools.declaration import Arguments, Gateway, tool
from jujucore.tools.envelope import MediaBlock

Crop: TypeAlias = Annotated[tuple[int, ...] | None, "x,y,width,height"]


@attrs.frozen(kw_only=True)
class ReadImage(Arguments):
    path: str
    crop: Crop = None
    max_side: int | None = None


@tool(Gateway.MEDIA, Action.READ, waits=True, has_media=True)
def read_image(call: Call, args: ReadImage) -> ScaledImage:
    """Look at a picture, scaled down if large."""
    image = call.ws.media.read_image(call.path(args.path), crop=args.crop, max_side=args.max_side)
    call.media = MediaBlock(image.mime_type, image.data)
    return image

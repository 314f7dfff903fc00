"""Looking into pictures, sound and film: `ws.media`.

Every tool list loads this for `read_image`, so it names only results, and `service` loads on use.
"""

from jujucore.media.results import Frames, Probe, Recognized, ScaledImage, Sound, Subtitles

__all__ = ["Frames", "Probe", "Recognized", "ScaledImage", "Sound", "Subtitles"]

"""The limit: our encoder and eye on photos that are already decoded. python -m benchmarks.encoder_alone PHOTO_LIST"""

import sys

from benchmarks.stages import read_lines, stage, tell
from engine.media.decode import decode
from engine.model.describer_names import DescriberName
from engine.model.viewer import Viewer
from engine.values import Runtime
from stylecap.loading import fetch_models


def main(photo_list: str) -> None:
    runtime = Runtime("cpu")
    bundle, graphs = fetch_models(None, runtime)
    encoder = Viewer(graphs, bundle.architecture.image_size, runtime)
    size = DescriberName.builtin.image_size(bundle, runtime.fast)
    photos = [decode(path, size, 1).frames for path in read_lines(photo_list)]
    encoder(photos[0])
    for frames in photos:
        with stage("encode"):
            encoder(frames)
        tell(caption="")


if __name__ == "__main__":
    main(*sys.argv[1:])
